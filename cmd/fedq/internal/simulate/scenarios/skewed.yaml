description: Bursts of long tasks, from queues that each use three of ten sub-clusters and ignore notices.
warm_up: 10m
duration: 40m
subclusters:
  - id: cluster
    copies: 10
    nodes:
      - {count: 24, size: {memory: 32768, vcores: 32}}
bursts:
  leaves: 100
  load: 0.8
  mean_task: 900s
  homes: [65, 23, 12]
  sizes:
    - {memory: 1024, vcores: 1}
    - {memory: 2048, vcores: 1}
    - {memory: 4096, vcores: 1}
    - {memory: 8192, vcores: 1}
