# ECMP hashes each queue pair to one uplink, and a ring runs at the pace of the most crowded.
#   --set jobs.0.env.NCCL_IB_QPS_PER_CONNECTION=8     more draws even out; messages take the queue pairs in turn
#   --set jobs.0.env.NCCL_IB_QPS_PER_CONNECTION=8 --set jobs.0.env.NCCL_IB_SPLIT_DATA_ON_QPS=1     each uses all
# One seed is one draw of the hash: try several.
hosts:
  count: 4
  gpus: 4
  nic: {congestion_control: none}
fabric:
  speed: 200G
  topology: {leaves: 4, spines: 4, wiring: block}
jobs:
  - collective: all_reduce
    sizes: [128M]
    env: {NCCL_ALGO: Ring}
