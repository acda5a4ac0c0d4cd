# A class written to OFED's tc/1/traffic_class replaces the job's. Here it moves the traffic off the lossless
# priority, whatever the job asks for. The cure: --set hosts.nic.traffic_class=off
hosts:
  count: 9
  gpus: 1
  nic: {pfc: [4], traffic_class: 106, congestion_control: none}
fabric:
  speed: 100G
  switch: {buffer: 4MiB, pfc: {priorities: [4]}}
jobs:
  - flows: [{from: 1-8, to: 0, size: 8MiB, tc: 128}]
