# GPUDirect is on by default where a NIC shares a PCIe switch with its GPU.
#   --set jobs.0.env.NCCL_NET_GDR_LEVEL=2      nothing: PXB is the default
#   --set jobs.0.env.NCCL_NET_GDR_LEVEL=5      nothing: SYS only adds paths that this host does not need
#   --set jobs.0.env.NCCL_NET_GDR_LEVEL=0      every byte is copied through host memory
#   --set jobs.0.env.NCCL_NET_GDR_READ=0       only those sent are
hosts: {count: 2, gpu: A100}
fabric: {type: infiniband, speed: HDR}
jobs:
  - collective: all_reduce
    sizes: [512M]
    env: {NCCL_ALGO: Ring}
