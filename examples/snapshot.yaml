# Two full sub-clusters of 100 GB, for fedq plan. root.reports has work only in east, where it holds its local
# 30%. Each ResourceManager alone is content, yet the queue has half of its guarantee in the federation.
queues:
  - {path: root.etl, capacity: 50%}
  - {path: root.etl.daily, capacity: 3w}
  - {path: root.etl.backfill, capacity: 1w}
  - {path: root.reports, capacity: 30%}
  - {path: root.adhoc, capacity: 20%, maximum: 60%}
subclusters:
  - id: east
    capacity: {memory: 102400, vcores: 100}
    queues:
      - {path: root.etl.daily, used: {memory: 51200}}
      - {path: root.reports, used: {memory: 30720}, pending: {memory: 40960}}
      - {path: root.adhoc, used: {memory: 20480}}
  - id: west
    capacity: {memory: 102400, vcores: 100}
    queues:
      - {path: root.etl.daily, used: {memory: 40960}}
      - {path: root.etl.backfill, used: {memory: 20480}}
      - {path: root.adhoc, used: {memory: 40960}, pending: {memory: 10240}}
