# Alternate hosts run an allreduce and another tenant's all-to-all, over uplinks oversubscribed two to one.
hosts: {count: 32, gpu: H100}
fabric: {type: roce, speed: 400G, topology: {leaves: 8, spines: 16, wiring: block}}
jobs:
  - collective: all_reduce
    hosts: [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]
    sizes: [1G]
  - collective: alltoall
    hosts: [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31]
    sizes: [256M]
