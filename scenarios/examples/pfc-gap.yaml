# PFC must be on at every hop. One spine lacks it, ignores its leaf's pauses, and packets are lost.
# The cure: --set fabric.overrides=null
hosts:
  count: 8
  gpus: 1
  nic: {pfc: [4], congestion_control: none}
fabric:
  speed: 100G
  topology: {leaves: 2, spines: 2}
  switch: {pfc: {priorities: [4]}}
  overrides:
    - {switches: spine1, pfc: {priorities: []}}
jobs:
  - flows: [{from: 0-3, to: 4, size: 16MiB, qps: 2, tc: 128}]
