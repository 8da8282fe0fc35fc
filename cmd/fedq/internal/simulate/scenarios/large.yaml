based_on: skewed
description: An hour of the skewed workload on 20 sub-clusters of 100 nodes.
warm_up: 10m
duration: 50m
subclusters:
  - id: cluster
    copies: 20
    nodes:
      - {count: 100, size: {memory: 32768, vcores: 32}, racks: 5}
bursts:
  leaves: 200
