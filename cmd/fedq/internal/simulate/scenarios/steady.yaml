based_on: skewed
description: Constant demand of twice the capacity, starting from the fair state. Tasks end and are replaced.
start: fair
warm_up: 0s
duration: 30m
bursts:
  constant: true
  load: 2
  mean_task: 300s
