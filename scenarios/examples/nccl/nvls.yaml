# On H100 hosts NCCL lets the NVSwitches add (NVLSTree). Between two hosts each NIC then sends its share once
# where a ring sends it twice, so busbw exceeds what the NICs carry. Without it: --set jobs.0.env.NCCL_NVLS_ENABLE=0
hosts: {count: 2, gpu: H100}
fabric: {type: infiniband, speed: NDR}
jobs:
  - collective: all_reduce
    sizes: [1M, 32M, 1G]
