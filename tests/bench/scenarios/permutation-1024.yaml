# Every host writes to the host half the cluster away, over links of 1 us, as in the comparisons with htsim.
hosts:
  count: 1024
  gpus: 1
  nic: {congestion_control: none}
fabric:
  type: roce
  speed: 100G
  topology: {leaves: 32, spines: 32, wiring: block}
  cable: {host: 198m, uplink: 198m}
  switch:
    latency: 0ns
    pfc: {xoff: 61440, xon: 49152}
jobs:
  - flows:
      - {from: 0-1023, shift: 512, size: 8MiB}
