# A ring on 512 rail-wired GPUs with default cables: short links, and every host on eight leaves.
hosts:
  count: 64
  gpu: H100
fabric: {type: roce, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: [256M]
    env: {NCCL_ALGO: Ring}
