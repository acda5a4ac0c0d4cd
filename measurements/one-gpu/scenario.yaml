# One GPU plays every host, over loopback sockets. NCCL takes that interface for 10 Gb/s.
hosts: {count: 4, gpu: H100, gpus: 1}
fabric: {type: tcp, speed: 10G}
jobs:
  - collective: all_reduce
    sizes: [8, 1K, 46340, 1M, 16M]
