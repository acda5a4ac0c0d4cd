# 31 sizes on 1,024 GPUs, with NCCL's own choice of algorithm.
hosts: {count: 128, gpu: H100}
fabric: {type: roce, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: {from: 8, to: 8G, factor: 2}
