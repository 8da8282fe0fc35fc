based_on: skewed
description: The skewed workload, with tasks of 60 seconds.
bursts:
  mean_task: 60s
