# Fifteen hosts write to one through a single switch. PFC holds the senders back, and nothing is lost.
# See what too little headroom does: --set "fabric.switch.pfc.headroom=40 cells"
hosts:
  count: 16
  gpus: 1
  nic: {congestion_control: none}
fabric:
  type: roce
  speed: 100G
  topology: {leaves: 1, spines: 0}
jobs:
  - flows:
      - {from: 1-15, to: 0, size: 16MiB}
