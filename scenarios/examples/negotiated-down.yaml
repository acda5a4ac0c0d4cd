# One uplink came up at half its speed, and the whole ring runs at that link's pace. Adaptive routing can avoid
# it on the way up, but not on the way down: --set fabric.routing=adaptive
# The cure is to fix the port's speed: --set fabric.overrides=null
hosts: {count: 4, gpu: A100}
fabric:
  type: infiniband
  speed: HDR
  topology: {leaves: 4, spines: 8, wiring: block}
  overrides:
    - {link: [leaf1, spine3], speed: HDR100}
jobs:
  - collective: all_reduce
    sizes: [1G]
    env: {NCCL_ALGO: Ring, NCCL_PROTO: Simple}
