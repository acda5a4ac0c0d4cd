# 31 sizes on 128 GPUs, of which one host has links of half the speed.
hosts: {count: 16, gpu: H100, overrides: [{hosts: 5, speed: 200G}]}
fabric: {type: roce, speed: 400G}
jobs:
  - collective: all_reduce
    sizes: {from: 8, to: 8G, factor: 2}
