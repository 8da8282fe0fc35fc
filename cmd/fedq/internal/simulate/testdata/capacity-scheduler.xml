<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default,daily</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.daily.capacity</name><value>70</value></property>
</configuration>
