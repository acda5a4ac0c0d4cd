# On a ring of switches every flow goes two hops clockwise, so each link's buffer waits for the next link's.
# A watchdog breaks the cycle, at the cost of drops and timeouts: --set fabric.switch.pfc.watchdog=true
hosts:
  count: 5
  gpus: 1
  nic: {congestion_control: none}
fabric:
  speed: 100G
  topology:
    links: [[host0:0, a], [host1:0, b], [host2:0, c], [host3:0, d], [host4:0, e],
            [a, b], [b, c], [c, d], [d, e], [e, a]]
  switch:
    pfc: {xoff: 61440, xon: 8192}
jobs:
  - flows: [{from: all, shift: 2, size: 4MiB}]
