# Zhu et al., SIGCOMM 2015: a flow between the first two leaves, beside a 4:1 incast from its leaf into host 24.
# docs/validation.md compares it with the hardware.
hosts:
  count: 32
  gpus: 1
  nic:
    mtu: 1500
    congestion_control: none
fabric:
  type: roce
  speed: 40G
  topology: {pods: 2, leaves: 2, spines: 2, cores: 2, wiring: block}
  switch:
    buffer: 12MB
    ecn: {kmin: 5KB, kmax: 200KB, pmax: 1%}
jobs:
  - flows:
      - {from: 4, to: 8, size: 64MB}
  - flows:
      - {from: 0-3, to: 24, size: 4GB}
