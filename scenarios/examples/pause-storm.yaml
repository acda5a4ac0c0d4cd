# Host 7's NIC stalls for a second and never stops pausing. The pauses spread through the spine, and stop a flow
# that has nothing to do with host 7. Either of these frees it sooner:
#   --set fabric.switch.pfc.watchdog=true
#   --set hosts.nic.stall_prevention=100ms
hosts:
  count: 8
  gpus: 1
  nic: {congestion_control: none}
fabric:
  speed: 100G
  topology: {leaves: 2, spines: 1}
jobs:
  - flows: [{from: 0, to: 4, size: 64MiB}]
  - flows: [{from: 1, to: 7, size: 64MiB}]
faults:
  - {nic: host7:mlx5_0, at: 1ms, for: 1s}
