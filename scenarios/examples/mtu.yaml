# An interface MTU of 1500 gives RoCE packets of 1024 bytes, and headers take 7% of the link.
#   --set hosts.nic.mtu=4200     packets of 4096; 9000 gains nothing more, and 4096 gives only 2048
#   --set hosts.nic.mtu=4200 --set fabric.switch.mtu=1500     the switch drops every full packet
hosts:
  count: 2
  gpus: 1
  nic: {mtu: 1500}
fabric: {speed: 100G}
jobs:
  - flows: [{from: 0, to: 1, size: 64MiB}]
