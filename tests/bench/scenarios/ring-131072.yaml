# A 1 GiB ring allreduce on 131,072 GPUs, the most allowed.
hosts: {count: 16384, gpu: H100}
fabric: {type: infiniband, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: [1G]
    env: {NCCL_ALGO: Ring}
