# Telling the driver that a cable is short raises xoff and takes the headroom away. It gains nothing, and drops
# packets once the NIC has to pause. The cure: --set hosts.nic.cable_len=900
hosts:
  count: 2
  gpus: 1
  nic:
    pfc: [4]
    buffer_size: [20016, 589823, 0, 0, 0, 0, 0, 0]
    cable_len: 1
    congestion_control: none
  overrides: [{hosts: 0, pcie: gen3x4}]
fabric:
  speed: 100G
  cable: {host: 900m}
jobs:
  - flows: [{from: 1, to: 0, size: 16MiB, tc: 128}]
