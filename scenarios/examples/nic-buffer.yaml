# A receiver in a slow slot gets a burst. With firmware's buffer it has to pause its switch. The largest buffer
# that the driver accepts holds the whole burst, but the flow ends no sooner: no buffer repairs a slow slot.
#   --set hosts.nic.buffer_size=20016,589823,0,0,0,0,0,0
hosts:
  count: 2
  gpus: 1
  nic: {pfc: [4], congestion_control: none}
  overrides: [{hosts: 0, pcie: gen3x8}]
fabric: {speed: 100G}
jobs:
  - flows: [{from: 1, to: 0, size: 1MiB, tc: 128}]
