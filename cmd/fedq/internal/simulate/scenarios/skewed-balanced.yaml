based_on: skewed
description: The skewed workload, with preemption for surplus as well as for guarantees.
settings:
  balance_surplus: true
