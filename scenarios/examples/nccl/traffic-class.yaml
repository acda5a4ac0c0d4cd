# PFC is on priority 4 only, which NCCL_IB_TC=128 (DSCP 32) selects. Without it the gather's incast drops packets:
#   --set jobs.0.env=null
hosts:
  count: 9
  gpus: 1
  nic: {pfc: [4], congestion_control: none}
fabric:
  speed: 100G
  switch: {buffer: 4MiB, pfc: {priorities: [4]}}
jobs:
  - collective: gather
    sizes: [64M]
    env: {NCCL_IB_TC: 128}
