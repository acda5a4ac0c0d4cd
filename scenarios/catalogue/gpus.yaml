# GPU models. Each line is a key under `hosts`, then its value and where that comes from.
# `like` starts from an earlier entry.

V100:
  gpu.compute_capability: [70, unverified vendor figure]
  gpu.nvlinks: [6, unverified vendor figure]
  gpu.nvlink_GBps: [20, NCCL graph/topo.h]
  gpu.launch: [6.6us, assumed]
  gpu.ll.step: [300ns, assumed]
  gpu.ll.hop: [400ns, assumed]
  gpu.ll.copy_GBps: [4.8, assumed]
  gpu.ll128.step: [600ns, assumed]
  gpu.ll128.hop: [900ns, assumed]
  gpu.ll128.copy_GBps: [11.2, assumed]
  gpu.simple.step: [1.5us, assumed]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [17.6, assumed]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen3x16, unverified vendor figure]
  proxy.handoff: [700ns, assumed]
  proxy.post: [200ns, assumed]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [8, assumed]

A100:
  gpu.compute_capability: [80, unverified vendor figure]
  gpu.nvlinks: [12, unverified vendor figure]
  gpu.nvlink_GBps: [20, NCCL graph/topo.h]
  gpu.launch: [6.6us, assumed]
  gpu.ll.step: [300ns, assumed]
  gpu.ll.hop: [400ns, assumed]
  gpu.ll.copy_GBps: [6, assumed]
  gpu.ll128.step: [600ns, assumed]
  gpu.ll128.hop: [900ns, assumed]
  gpu.ll128.copy_GBps: [14, assumed]
  gpu.simple.step: [1.5us, assumed]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [22, assumed]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [amd, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen4x16, unverified vendor figure]
  proxy.handoff: [700ns, assumed]
  proxy.post: [200ns, assumed]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [8, assumed]

A800:
  like: A100
  gpu.nvlinks: [8, unverified vendor figure]

H100:
  gpu.compute_capability: [90, unverified vendor figure]
  gpu.nvlinks: [18, unverified vendor figure]
  gpu.nvlink_GBps: [20.6, NCCL graph/topo.h]
  gpu.launch: [6.6us, assumed]
  gpu.ll.step: [300ns, assumed]
  gpu.ll.hop: [400ns, assumed]
  gpu.ll.copy_GBps: [8.4, assumed]
  gpu.ll128.step: [600ns, assumed]
  gpu.ll128.hop: [900ns, assumed]
  gpu.ll128.copy_GBps: [19.6, assumed]
  gpu.simple.step: [1.5us, assumed]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [30.8, assumed]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [700ns, assumed]
  proxy.post: [200ns, assumed]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [8, assumed]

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
  gpu.nvlink_GBps: [40.1, NCCL graph/topo.h]
  gpu.launch: [6.6us, assumed]
  gpu.ll.step: [300ns, assumed]
  gpu.ll.hop: [400ns, assumed]
  gpu.ll.copy_GBps: [13.2, assumed]
  gpu.ll128.step: [600ns, assumed]
  gpu.ll128.hop: [900ns, assumed]
  gpu.ll128.copy_GBps: [30.8, assumed]
  gpu.simple.step: [1.5us, assumed]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [48.4, assumed]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [700ns, assumed]
  proxy.post: [200ns, assumed]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [8, assumed]

# Changes any model above into its card: A100-PCIe.
-PCIe:
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
