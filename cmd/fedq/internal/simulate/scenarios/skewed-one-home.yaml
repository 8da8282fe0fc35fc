based_on: skewed
description: Bursts of 300-second tasks, from queues that each use a single sub-cluster.
bursts:
  mean_task: 300s
  homes: [100]
