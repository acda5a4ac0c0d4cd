# Data parallelism: GPU i of every host forms group i, and all four groups run at once. In the listed order each
# ring leaves a leaf once, which its uplinks can carry. A careless scheduler makes it leave more often:
#   --set jobs.0.order=shuffled
hosts: {count: 8, gpus: 4}
fabric:
  type: infiniband
  speed: HDR
  topology: {leaves: 2, spines: 4, wiring: block}
jobs:
  - collective: all_reduce
    sizes: [64M]
    split: MOD 4
    env: {NCCL_ALGO: Ring}
