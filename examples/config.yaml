# A federation's configuration, for fedq config apply and fedq snapshot --config.
settings:
  max_wait_before_kill: 15s
queues:
  - {path: root.etl, capacity: 50%}
  - {path: root.etl.daily, capacity: 3w}
  - {path: root.etl.backfill, capacity: 1w}
  - {path: root.reports, capacity: 30%}
  - {path: root.adhoc, capacity: 20%, maximum: 60%}
