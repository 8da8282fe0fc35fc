# Two sub-clusters, with every kind of application.
description: A nightly load meets interactive queries.
warm_up: 1m
duration: 10m
settings:
  max_wait_before_kill: 10s
queues:
  - {path: root.etl, capacity: 60%, partitions: {gpu: {capacity: 100%}}}
  - {path: root.adhoc, capacity: 40%}
resource_manager:
  limits:
    root.etl: {user_limit_factor: 4, master_share: 0.2}
subclusters:
  - id: east
    nodes:
      - {count: 6, size: {memory: 16384, vcores: 16}, racks: 2}
      - {count: 1, size: {memory: 16384, vcores: 16}, partition: gpu}
  - id: west
    nodes:
      - {count: 4, size: {memory: 16384, vcores: 16}}
      - {count: 1, size: {memory: 16384, vcores: 16}, joins: 2m, leaves: 8m}
jobs:
  - queue: root.etl
    subcluster: east
    master: {memory: 1024, vcores: 1}
    answer: checkpoint
    tasks:
      - {count: 60, size: {memory: 2048, vcores: 1}, duration: 40s, spread: 0.5, prefers: host}
      - {count: 24, size: {memory: 4096, vcores: 1}, duration: 5m, reducer: true, stage: 1}
      - {count: 2, size: {memory: 8192, vcores: 1}, duration: 2m, partition: gpu}
  - queue: root.etl
    subcluster: west
    repeat: true
    tasks:
      - {count: 80, size: {memory: 1024, vcores: 1}, duration: 4m, spread: 0.5}
  - queue: root.adhoc
    subcluster: west
    every: 2m
    session: {idle_timeout: 30s, locality_delay: 1s}
    tasks:
      - {count: 40, size: {memory: 2048, vcores: 1}, duration: 20s, spread: 0.3, prefers: rack}
