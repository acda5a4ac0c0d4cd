# Over 1 km, a lane's credits run out before the first come back, and the link idles.
# Try --set fabric.switch.vl_buffer=128KiB, or --set fabric.switch.credit_update=32KiB.
hosts: {count: 2, gpus: 1}
fabric:
  type: infiniband
  speed: HDR
  topology: {leaves: 2, spines: 1}
  cable: {uplink: 1km}
  switch: {vl_buffer: 64KiB}
jobs:
  - flows: [{from: 0, to: 1, size: 64MiB}]
