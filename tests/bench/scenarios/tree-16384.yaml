# A 1 GiB tree allreduce on 16,384 GPUs, which take three tiers.
hosts: {count: 2048, gpu: H100, nic: {congestion_control: none}}
fabric: {type: roce, speed: 400G, routing: adaptive}
jobs:
  - collective: all_reduce
    sizes: [1G]
    env: {NCCL_ALGO: Tree}
