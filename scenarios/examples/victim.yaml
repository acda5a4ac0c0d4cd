# The flow from host 2 shares no receiver with the incast on host 16. It is slow all the same, because the pauses
# spread back through the spine and stop everything on the links that it shares with hosts 0 and 1.
# DCQCN frees it, once ECN marks before PFC pauses:
#   --set hosts.nic.congestion_control=dcqcn --set fabric.switch.pfc=null
hosts:
  count: 32
  gpus: 1
  nic: {congestion_control: none}
fabric:
  type: roce
  speed: 100G
  topology: {leaves: 2, spines: 1, wiring: block}
  cable: {host: 198m, uplink: 198m}
  switch:
    latency: 0ns
    pfc: {xoff: 61440, xon: 49152}
jobs:
  - flows:
      - {from: 2, to: 17, size: 16MiB}
      - {from: [0-1, 18-25], to: 16, size: 16MiB}
