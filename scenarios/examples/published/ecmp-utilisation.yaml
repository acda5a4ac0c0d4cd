# Guo et al., SIGCOMM 2016: 3,072 queue pairs between two pods reached 60% of their 128 links of 40G, without drops.
hosts:
  count: 384
  gpus: 1
  nic: {mtu: 1500, congestion_control: none}
fabric:
  speed: 40G
  topology: {pods: 2, leaves: 24, spines: 4, cores: 64}
  switch: {buffer: 12MB, cell: 208, pfc: {alpha: 1/16}}
jobs:
  - flows: [{from: all, shift: 192, size: 8MB, qps: 8}]
