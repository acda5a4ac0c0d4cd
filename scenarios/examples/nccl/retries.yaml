# A NIC's link is down for three seconds. Eight tries of 1.07 s each outlast that.
#   --set jobs.0.env.NCCL_IB_TIMEOUT=16       eight of 268 ms do not, and the job fails
#   --set jobs.0.env.NCCL_IB_RETRY_CNT=15     nothing: the count has three bits, so this is the default of 7
#   --set jobs.0.env.NCCL_IB_RETRY_CNT=8      and this is none
hosts: {count: 2, gpus: 1}
fabric: {speed: 200G}
jobs:
  - collective: all_reduce
    sizes: [16M]
    env: {NCCL_IB_TIMEOUT: 18}
faults:
  - {link: host1:mlx5_0, at: 1ms, for: 3s}
