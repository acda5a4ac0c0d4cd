# With SHARP the InfiniBand switches add, and each host sends the buffer once instead of up to twice.
# Without it: --set jobs.0.env.NCCL_COLLNET_ENABLE=0
hosts: {count: 4, gpu: H100}
fabric: {type: infiniband, speed: NDR}
jobs:
  - collective: all_reduce
    sizes: [1M, 32M, 256M]
    env: {NCCL_COLLNET_ENABLE: 1}
