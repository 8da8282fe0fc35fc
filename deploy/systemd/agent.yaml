# The flags of fedq agent. Name this sub-cluster, its ResourceManager and the planners.
id: east
rm: http://127.0.0.1:8088
planner: [127.0.0.1:7600]
# While this file exists, the agent only observes.
stop-file: /etc/fedq/stop

# For Prometheus:
#http: 127.0.0.1:7603

# For planners on other machines:
#tls-ca: /etc/fedq/ca.pem
#tls-cert: /etc/fedq/agent.pem
#tls-key: /etc/fedq/agent.key

# For a ResourceManager with HTTPS and Kerberos:
#rm-ca-file: /etc/fedq/hadoop-ca.pem
#rm-principal: fedq@EXAMPLE.COM
#rm-keytab: /etc/fedq/fedq.keytab

# To enforce, once the plug-in is installed:
#plugin-listen: 127.0.0.1:7602
#plugin-secret-file: /etc/fedq/plugin.secret
