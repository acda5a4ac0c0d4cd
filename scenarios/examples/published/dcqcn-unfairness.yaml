# Zhu et al., SIGCOMM 2015: three remote senders and a local one write to host 24. PFC shares the link among
# ports, not flows, so the local sender gets more. docs/validation.md compares it with the hardware.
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
      - {from: 25, to: 24, size: 64MB}
  - flows:
      - {from: [0, 1, 8], to: 24, size: 4GB}
