# Guides say NCCL_IB_GID_INDEX=3, but the table is each host's own. On host 1 that entry is empty, and the job fails.
#   --set jobs.0.env=null                                   from 2.21 NCCL finds the RoCE v2 entry on each host
#   --set jobs.0.env=null --set jobs.0.nccl_version=2.20    older releases take entry 0, which no router forwards
hosts:
  count: 2
  gpus: 1
  overrides:
    - {hosts: 1, nic: {gids: [link-local-v1, link-local-v2, empty, empty, ipv4-v1, ipv4-v2]}}
fabric:
  speed: 200G
  topology: {leaves: 2, spines: 1}
jobs:
  - collective: all_reduce
    sizes: [16M]
    env: {NCCL_IB_GID_INDEX: 3}
