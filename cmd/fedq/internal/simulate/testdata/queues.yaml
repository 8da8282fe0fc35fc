queues:
  - {path: root.etl, capacity: 1w}
  - {path: root.etl.daily, capacity: 1w}
  - {path: root.users, capacity: 1w, auto_create: {capacity: 1w}}
