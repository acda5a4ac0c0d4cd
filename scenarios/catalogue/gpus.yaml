# GPU models. Each line is a key under `hosts`, then its value and where that comes from.
# `like` starts from an earlier entry. `./dev refit` rewrites the fitted figures; see docs/calibration.md.

V100:
  gpu.compute_capability: [70, unverified vendor figure]
  gpu.nvlinks: [6, unverified vendor figure]
  gpu.nvlink_GBps: [19.8, fitted loosely]
  gpu.launch: [10.9us, fitted loosely]
  gpu.enqueue: [5.13us, fitted]
  gpu.enqueue_peer: [0.374us, assumed from the other generations]
  gpu.ll.step: [0.262us, fitted loosely]
  gpu.ll.hop: [0.484us, fitted loosely]
  gpu.ll.copy_GBps: [2.45, fitted]
  gpu.ll128.step: [1.92us, fitted loosely]
  gpu.ll128.hop: [1.16us, fitted loosely]
  gpu.ll128.copy_GBps: [8.45, fitted]
  gpu.simple.step: [3.05us, fitted loosely]
  gpu.simple.hop: [1.67us, assumed from the other generations]
  gpu.simple.copy_GBps: [18.1, fitted loosely]
  gpu.peer_GBps: [18.6, assumed from the other generations]
  gpu.nvls_efficiency: [0.85, assumed as H100]
  gpu.nvls_hop: [10.8us, assumed from the other generations]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [intel, assumed]
  interconnect: [nvlink, assumed as in DGX-1]
  pcie: [gen3x16, unverified vendor figure]
  proxy.handoff: [2.08us, fitted loosely]
  proxy.post: [0.460us, fitted loosely]
  proxy.flush: [1.49us, assumed from the other generations]
  proxy.flag_scan_GBps: [10.1, fitted loosely]

A100:
  gpu.compute_capability: [80, unverified vendor figure]
  gpu.nvlinks: [12, unverified vendor figure]
  gpu.nvlink_GBps: [18.4, fitted loosely]
  gpu.launch: [10.5us, fitted loosely]
  gpu.enqueue: [4.42us, fitted]
  gpu.enqueue_peer: [0.408us, fitted]
  gpu.ll.step: [0.242us, fitted loosely]
  gpu.ll.hop: [0.420us, fitted loosely]
  gpu.ll.copy_GBps: [4.23, fitted]
  gpu.ll128.step: [1.66us, fitted loosely]
  gpu.ll128.hop: [0.985us, fitted loosely]
  gpu.ll128.copy_GBps: [9.60, fitted]
  gpu.simple.step: [3.23us, fitted loosely]
  gpu.simple.hop: [1.68us, fitted loosely]
  gpu.simple.copy_GBps: [24.0, fitted loosely]
  gpu.peer_GBps: [25.6, fitted loosely]
  gpu.nvls_efficiency: [0.85, assumed as H100]
  gpu.nvls_hop: [10.8us, assumed from the other generations]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [amd, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen4x16, unverified vendor figure]
  proxy.handoff: [2.23us, fitted loosely]
  proxy.post: [0.459us, fitted loosely]
  proxy.flush: [1.50us, assumed from the other generations]
  proxy.flag_scan_GBps: [14.5, fitted loosely]

A800:
  like: A100
  gpu.nvlinks: [8, unverified vendor figure]

H100:
  gpu.compute_capability: [90, unverified vendor figure]
  gpu.nvlinks: [18, unverified vendor figure]
  gpu.nvlink_GBps: [19.6, fitted]
  gpu.launch: [6.41us, fitted]
  gpu.enqueue: [4.28us, fitted]
  gpu.enqueue_peer: [0.374us, assumed from the other generations]
  gpu.ll.step: [0.234us, fitted loosely]
  gpu.ll.hop: [0.407us, fitted loosely]
  gpu.ll.copy_GBps: [6.36, fitted]
  gpu.ll128.step: [1.69us, fitted loosely]
  gpu.ll128.hop: [1.07us, fitted loosely]
  gpu.ll128.copy_GBps: [17.3, fitted]
  gpu.simple.step: [2.98us, fitted loosely]
  gpu.simple.hop: [1.61us, fitted loosely]
  gpu.simple.copy_GBps: [30.4, fitted]
  gpu.peer_GBps: [31.4, fitted loosely]
  gpu.nvls_efficiency: [0.85, NCCL graph/tuning.cc]
  gpu.nvls_hop: [11.1us, fitted loosely]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [2.00us, fitted loosely]
  proxy.post: [0.394us, fitted]
  proxy.flush: [1.49us, fitted loosely]
  proxy.flag_scan_GBps: [18.8, fitted loosely]

H800:
  like: H100
  gpu.nvlinks: [8, unverified vendor figure]  # 200 GB/s each way, at 25 a link

H200:
  like: H100

H20:
  like: H100

B200:
  gpu.compute_capability: [100, unverified vendor figure]
  gpu.nvlinks: [18, unverified vendor figure]
  gpu.nvlink_GBps: [36.6, fitted loosely]
  gpu.launch: [14.5us, fitted loosely]
  gpu.enqueue: [6.35us, fitted]
  gpu.enqueue_peer: [0.361us, fitted loosely]
  gpu.ll.step: [0.278us, fitted loosely]
  gpu.ll.hop: [0.519us, fitted loosely]
  gpu.ll.copy_GBps: [8.27, fitted loosely]
  gpu.ll128.step: [1.79us, fitted loosely]
  gpu.ll128.hop: [1.09us, fitted loosely]
  gpu.ll128.copy_GBps: [16.6, fitted]
  gpu.simple.step: [3.60us, fitted loosely]
  gpu.simple.hop: [1.67us, fitted loosely]
  gpu.simple.copy_GBps: [41.6, fitted loosely]
  gpu.peer_GBps: [45.9, fitted loosely]
  gpu.nvls_efficiency: [0.74, NCCL graph/tuning.cc]
  gpu.nvls_hop: [10.7us, fitted loosely]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [2.20us, fitted loosely]
  proxy.post: [0.539us, fitted]
  proxy.flush: [1.49us, assumed from the other generations]
  proxy.flag_scan_GBps: [25.4, fitted loosely]

# Changes any model above into its card: A100-PCIe.
-PCIe:
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
