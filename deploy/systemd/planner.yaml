# The flags of fedq planner. As it stands, this is one planner that only its own machine can reach.
listen: 127.0.0.1:7600
http: 127.0.0.1:7601

# For three planners, give each its own addresses and certificate in place of the above:
#listen: planner1.example.com:7600
#http: planner1.example.com:7601
#peers: [planner1.example.com:7600, planner2.example.com:7600, planner3.example.com:7600]
#tls-ca: /etc/fedq/ca.pem
#tls-cert: /etc/fedq/planner.pem
#tls-key: /etc/fedq/planner.key
