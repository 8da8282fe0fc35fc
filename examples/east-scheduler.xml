<?xml version="1.0"?>
<!-- One sub-cluster's capacity-scheduler.xml, for fedq config import. -->
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>etl,reports,adhoc</value></property>
  <property><name>yarn.scheduler.capacity.root.etl.capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.etl.queues</name><value>daily,backfill</value></property>
  <property><name>yarn.scheduler.capacity.root.etl.daily.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.etl.backfill.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.reports.capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.adhoc.capacity</name><value>20</value></property>
  <property><name>yarn.scheduler.capacity.root.adhoc.maximum-capacity</name><value>60</value></property>
</configuration>
