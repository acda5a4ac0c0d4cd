# PXN moves data over NVLink to the NIC on its receiver's rail, so nothing crosses the one spine.
# Without it most of the traffic does: --set jobs.0.env.NCCL_PXN_DISABLE=1
hosts: {count: 4, gpu: H100}
fabric:
  type: infiniband
  speed: NDR
  topology: {leaves: 8, spines: 1, wiring: rail}
jobs:
  - collective: alltoall
    sizes: [64M]
