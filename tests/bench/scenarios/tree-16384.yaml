# A 1 GiB tree allreduce on 16,384 GPUs, which take three tiers.
hosts: {count: 2048, gpu: H100}
fabric: {type: roce, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: [1G]
    env: {NCCL_ALGO: Tree}
