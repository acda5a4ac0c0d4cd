# Without FEC, one bit error in ten million loses a frame in 300 on each link.
# Try --set fabric.fec=rs, or --set hosts.nic.recovery=selective-repeat.
hosts: {count: 2, gpus: 1}
fabric: {speed: 25G, fec: none, ber: 1e-7}
jobs:
  - flows: [{from: 0, to: 1, size: 16MiB}]
