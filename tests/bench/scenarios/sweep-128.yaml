# 31 sizes on 128 GPUs, with every default left alone.
hosts: {count: 16, gpu: H100}
fabric: {type: roce, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: {from: 8, to: 8G, factor: 2}
