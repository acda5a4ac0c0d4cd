# 31 sizes round a ring of 1,024 GPUs, on which no two flows meet.
hosts: {count: 128, gpu: H100}
fabric: {type: infiniband, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: {from: 8, to: 8G, factor: 2}
    env: {NCCL_ALGO: Ring}
