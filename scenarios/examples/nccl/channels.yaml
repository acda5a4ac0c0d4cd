# NCCL makes 16 channels here, two for each NIC.
#   --set jobs.0.env.NCCL_MAX_NCHANNELS=4      leaves half of the NICs idle, and the others with one thread block
#   --set jobs.0.env.NCCL_MAX_NCHANNELS=48     nothing: a maximum adds no channel
#   --set jobs.0.env.NCCL_MIN_NCHANNELS=8      nothing: there are more already
#   --set jobs.0.env.NCCL_MIN_NCHANNELS=32     the NICs were full, so twice the thread blocks gain little
hosts: {count: 2, gpu: A100}
fabric: {type: infiniband, speed: HDR}
jobs:
  - collective: all_reduce
    sizes: [512M]
    env: {NCCL_ALGO: Ring}
