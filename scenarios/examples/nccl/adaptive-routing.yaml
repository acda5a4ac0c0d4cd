# InfiniBand switches spread only the messages that NCCL lets them reorder. Either of these leaves all on their
# static routes, two of which share an uplink:
#   --set jobs.0.env.NCCL_IB_ADAPTIVE_ROUTING=0
#   --set jobs.0.env.NCCL_IB_AR_THRESHOLD=5242880     larger than any message
hosts: {count: 4, gpus: 4}
fabric:
  type: infiniband
  speed: HDR
  topology: {leaves: 4, spines: 3, wiring: block}
  routing: adaptive
jobs:
  - collective: all_reduce
    sizes: [256M]
    env: {NCCL_ALGO: Ring}
