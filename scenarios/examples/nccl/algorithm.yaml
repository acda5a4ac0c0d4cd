# NCCL's tuner picks an algorithm and a protocol for each size. Forcing one helps some sizes and harms others:
#   --set jobs.0.env.NCCL_ALGO=Ring         small messages cross every host in turn
#   --set jobs.0.env.NCCL_ALGO=Tree         large ones lose bandwidth
#   --set jobs.0.env.NCCL_PROTO=Simple      small ones wait for the proxies
#   --set jobs.0.env.NCCL_PROTO=LL          half of each large one is flags
hosts: {count: 4, gpu: A100}
fabric: {type: infiniband, speed: HDR}
jobs:
  - collective: all_reduce
    sizes: [1K, 1M, 256M]
