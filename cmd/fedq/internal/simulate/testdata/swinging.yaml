duration: 1h
settings: {total_preemption_per_round: 1}
queues: [{path: root.a, capacity: 3w}, {path: root.b, capacity: 2w}, {path: root.c, capacity: 3w}, {path: root.d, capacity: 3w}, {path: root.e, capacity: 5w}]
subclusters: [{id: east, nodes: [{count: 8, size: {memory: 16384, vcores: 16}}]}, {id: west, nodes: [{count: 8, size: {memory: 16384, vcores: 16}}]}, {id: north, nodes: [{count: 8, size: {memory: 16384, vcores: 16}}]}]
jobs:
  - {queue: root.a, subcluster: east, tasks: [{count: 13, size: {memory: 8192, vcores: 1}, duration: forever}], at: 5m0s}
  - {queue: root.b, subcluster: west, tasks: [{count: 18, size: {memory: 4096, vcores: 1}, duration: forever}]}
  - {queue: root.b, subcluster: east, tasks: [{count: 11, size: {memory: 4096, vcores: 1}, duration: forever}]}
  - {queue: root.c, subcluster: north, tasks: [{count: 20, size: {memory: 8192, vcores: 1}, duration: forever}]}
  - {queue: root.c, subcluster: east, tasks: [{count: 16, size: {memory: 8192, vcores: 1}, duration: forever}]}
  - {queue: root.c, subcluster: west, tasks: [{count: 17, size: {memory: 8192, vcores: 1}, duration: forever}]}
  - {queue: root.d, subcluster: west, tasks: [{count: 11, size: {memory: 8192, vcores: 1}, duration: forever}]}
  - {queue: root.d, subcluster: east, tasks: [{count: 16, size: {memory: 8192, vcores: 1}, duration: forever}]}
  - {queue: root.d, subcluster: north, tasks: [{count: 11, size: {memory: 8192, vcores: 1}, duration: forever}]}
  - {queue: root.e, subcluster: west, tasks: [{count: 46, size: {memory: 2048, vcores: 1}, duration: forever}]}
  - {queue: root.e, subcluster: north, tasks: [{count: 19, size: {memory: 2048, vcores: 1}, duration: forever}]}
  - {queue: root.e, subcluster: east, tasks: [{count: 71, size: {memory: 2048, vcores: 1}, duration: forever}]}
start: fair
