# A training job shares two leaves and their one spine with another tenant's repeating bulk writes.
hosts:
  count: 8
  gpu: A100
  gpus: 1
  nic: {congestion_control: none}
fabric:
  type: roce
  speed: 200G
  topology: {leaves: 2, spines: 1, wiring: block}
jobs:
  - name: train
    collective: all_reduce
    hosts: [0-1, 4-5]
    sizes: [1M, 16M, 256M]
  - name: backup
    flows:
      - {from: 2-3, shift: 4, size: 8MiB, every: 1ms}
