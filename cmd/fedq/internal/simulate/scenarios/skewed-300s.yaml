based_on: skewed
description: The skewed workload, with tasks of 300 seconds.
bursts:
  mean_task: 300s
