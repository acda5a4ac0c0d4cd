# PFC is on priority 4, and the traffic is on priority 0: the incast drops packets and waits out timeouts.
# The cure: --set jobs.0.flows.0.tc=128
hosts:
  count: 9
  gpus: 1
  nic: {pfc: [4], congestion_control: none}
fabric:
  speed: 100G
  switch: {buffer: 4MiB, pfc: {priorities: [4]}}
jobs:
  - flows: [{from: 1-8, to: 0, size: 8MiB, tc: 0}]
