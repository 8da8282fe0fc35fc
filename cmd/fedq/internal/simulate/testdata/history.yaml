config: queues.yaml
subclusters:
  - id: east
    nodes:
      - {count: 4, size: {memory: 16384, vcores: 16}}
history:
  - {subcluster: east, apps: apps.json}
