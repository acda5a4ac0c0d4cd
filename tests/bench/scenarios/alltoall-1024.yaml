# An all-to-all of 256 MiB on 1,024 GPUs.
hosts: {count: 128, gpu: H100}
fabric: {type: roce, speed: 400G}
jobs:
  - collective: alltoall
    sizes: [256M]
