# A 1 GiB ring allreduce on 1,024 GPUs, on InfiniBand.
hosts: {count: 128, gpu: H100}
fabric: {type: infiniband, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: [1G]
    env: {NCCL_ALGO: Ring}
