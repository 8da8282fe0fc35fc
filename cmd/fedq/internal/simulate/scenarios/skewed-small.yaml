based_on: skewed
description: The skewed workload on five sub-clusters of eight nodes, where one burst is a larger part of the whole.
subclusters:
  - id: cluster
    copies: 5
    nodes:
      - {count: 8, size: {memory: 32768, vcores: 32}}
bursts:
  leaves: 16
