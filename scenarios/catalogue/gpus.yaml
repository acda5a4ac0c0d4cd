# GPU models. Each line is a key under `hosts`, then its value and where that comes from.
# `like` starts from an earlier entry. docs/models/host.md says how the fitted figures were fitted.

V100:
  gpu.compute_capability: [70, unverified vendor figure]
  gpu.nvlinks: [6, unverified vendor figure]
  gpu.nvlink_GBps: [20, NCCL graph/topo.h]
  gpu.launch: [9.4us, assumed as A100]
  gpu.ll.step: [390ns, assumed as A100]
  gpu.ll.hop: [390ns, assumed as A100]
  gpu.ll.copy_GBps: [4.1, assumed as A100]
  gpu.ll128.step: [1.7us, assumed as A100]
  gpu.ll128.hop: [1.2us, assumed as A100]
  gpu.ll128.copy_GBps: [10, half of the tuner cap for a pair of channels in NCCL graph/tuning.cc]
  gpu.simple.step: [1.7us, assumed as A100]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [14, assumed]
  gpu.peer_GBps: [28, assumed]
  gpu.nvls_efficiency: [0.85, assumed as H100]
  gpu.nvls_hop: [15us, assumed as H100]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [intel, assumed]
  interconnect: [nvlink, assumed as in DGX-1]
  pcie: [gen3x16, unverified vendor figure]
  proxy.handoff: [1.5us, assumed as A100]
  proxy.post: [330ns, assumed as A100]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [8, assumed]

A100:
  gpu.compute_capability: [80, unverified vendor figure]
  gpu.nvlinks: [12, unverified vendor figure]
  gpu.nvlink_GBps: [20, NCCL graph/topo.h]
  gpu.launch: [9.4us, fitted]
  gpu.ll.step: [390ns, fitted]
  gpu.ll.hop: [390ns, fitted]
  gpu.ll.copy_GBps: [4.1, fitted]
  gpu.ll128.step: [1.7us, fitted]
  gpu.ll128.hop: [1.2us, fitted]
  gpu.ll128.copy_GBps: [10, half of the tuner cap for a pair of channels in NCCL graph/tuning.cc]
  gpu.simple.step: [1.7us, fitted]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [16, assumed]
  gpu.peer_GBps: [32, assumed]
  gpu.nvls_efficiency: [0.85, assumed as H100]
  gpu.nvls_hop: [15us, assumed as H100]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [amd, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen4x16, unverified vendor figure]
  proxy.handoff: [1.5us, fitted]
  proxy.post: [330ns, fitted]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [8, assumed]

A800:
  like: A100
  gpu.nvlinks: [8, unverified vendor figure]

H100:
  gpu.compute_capability: [90, unverified vendor figure]
  gpu.nvlinks: [18, unverified vendor figure]
  gpu.nvlink_GBps: [20.6, NCCL graph/topo.h]
  gpu.launch: [8.5us, fitted]
  gpu.ll.step: [330ns, fitted]
  gpu.ll.hop: [450ns, fitted]
  gpu.ll.copy_GBps: [6.8, fitted]
  gpu.ll128.step: [910ns, fitted]
  gpu.ll128.hop: [1.5us, fitted]
  gpu.ll128.copy_GBps: [18.35, half of the tuner cap for a pair of channels in NCCL graph/tuning.cc]
  gpu.simple.step: [2.9us, fitted]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [31, assumed]
  gpu.peer_GBps: [62, assumed]
  gpu.nvls_efficiency: [0.85, NCCL graph/tuning.cc]
  gpu.nvls_hop: [15us, fitted]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [630ns, fitted]
  proxy.post: [230ns, fitted]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [16, assumed]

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
  gpu.launch: [8.5us, assumed as H100]
  gpu.ll.step: [330ns, assumed as H100]
  gpu.ll.hop: [450ns, assumed as H100]
  gpu.ll.copy_GBps: [6.8, assumed as H100]
  gpu.ll128.step: [910ns, assumed as H100]
  gpu.ll128.hop: [1.5us, assumed as H100]
  gpu.ll128.copy_GBps: [36.7, half of the tuner cap for a pair of channels in NCCL graph/tuning.cc]
  gpu.simple.step: [2.9us, assumed as H100]
  gpu.simple.hop: [1.9us, assumed]
  gpu.simple.copy_GBps: [48, assumed]
  gpu.peer_GBps: [96, assumed]
  gpu.nvls_efficiency: [0.74, NCCL graph/tuning.cc]
  gpu.nvls_hop: [35us, fitted]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [630ns, assumed as H100]
  proxy.post: [230ns, assumed as H100]
  proxy.flush: [1.5us, assumed]
  proxy.flag_scan_GBps: [16, assumed]

# Changes any model above into its card: A100-PCIe.
-PCIe:
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
