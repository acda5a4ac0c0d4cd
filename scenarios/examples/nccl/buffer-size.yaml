# A ring keeps half of NCCL_BUFFSIZE in flight on each channel, which 20 km of fibre makes the limit.
#   --set jobs.0.env.NCCL_BUFFSIZE=16777216     nearly fills the link
#   --set fabric.cable.uplink=50m               within one hall the default is enough
hosts: {count: 4, gpus: 1}
fabric:
  speed: 400G
  topology: {leaves: 2, spines: 1}
  cable: {uplink: 20km}
  switch: {buffer: 128MiB}
jobs:
  - collective: all_reduce
    sizes: [512M]
    env: {NCCL_ALGO: Ring, NCCL_PROTO: Simple}
