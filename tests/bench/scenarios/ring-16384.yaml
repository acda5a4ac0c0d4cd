# A 1 GiB ring allreduce on 16,384 GPUs, which take three tiers.
hosts: {count: 2048, gpu: H100}
fabric: {type: infiniband, speed: 400G, routing: adaptive}
jobs:
  - collective: all_reduce
    sizes: [1G]
    env: {NCCL_ALGO: Ring}
