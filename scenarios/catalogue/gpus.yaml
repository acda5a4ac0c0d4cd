# GPU models. Each line is a key under `hosts`, then its value and where that comes from.
# `like` starts from an earlier entry. `./dev refit` rewrites the timings of entries without it, except those
# whose source begins with `measured` or `kept`.
# Lines under `about` are no scenario keys: the highest clock, one NVLink's rate on the wire, each way, and the NICs that
# NVIDIA's own hosts have. evidence.yaml says what each model has been compared with.

V100:
  about.clock_GHz: [1.53, unverified vendor figure]
  about.nvlink_GBps: [25, unverified vendor figure]
  about.nic_gbps: [100, as in its DGX]
  gpu.compute_capability: [70, unverified vendor figure]
  gpu.nvlinks: [6, unverified vendor figure]
  gpu.nvlink_GBps: [20.8, fitted]
  gpu.launch: [5.34us, H100's times a factor that is fitted loosely]
  gpu.dispatch: [4.38us, H100's times a factor that is fitted loosely]
  gpu.load: [0.787us, fitted]
  gpu.fence: [5.60us, as H100]
  gpu.enqueue: [4.49us, as H100]
  gpu.enqueue_peer: [0.381us, as H100]
  gpu.ll.step: [0.267us, H100's times a factor that is fitted loosely]
  gpu.ll.hop: [0.525us, fitted loosely]
  gpu.ll.copy_GBps: [14.1, H100's times the ratio of their clocks]
  gpu.ll128.step: [0.801us, H100's times a factor that is fitted loosely]
  gpu.ll128.hop: [1.07us, H100's times a factor that is fitted loosely]
  gpu.ll128.copy_GBps: [28.3, H100's times the ratio of their clocks]
  gpu.simple.step: [1.29us, H100's times a factor that is fitted loosely]
  gpu.simple.hop: [2.03us, H100's times a factor that is fitted loosely]
  gpu.simple.copy_GBps: [20.0, kept as NCCL takes a channel to be since no sweep is bound by it]
  gpu.local_GBps: [37.8, H100's times the ratio of their clocks]
  gpu.read_efficiency: [0.8, kept as about A100's]
  gpu.peer_GBps: [36.3, assumed]
  gpu.nvls_efficiency: [0.812, assumed]
  gpu.nvls_GBps: [7.73, H100's times the ratio of their clocks]
  gpu.nvls_hop: [2.03us, H100's times a factor that is fitted loosely]
  gpu.warp_copy: [1.18us, assumed]
  gpu.warp_sum: [0.780us, assumed as one load]
  gpu.bf16_TFLOPS: [125, unverified vendor figure]
  gpu.fp8_TFLOPS: [0, unverified vendor figure]
  gpu.memory: [32GiB, unverified vendor figure]
  gpu.memory_GBps: [900, unverified vendor figure]
  gpu.multiprocessors: [80, unverified vendor figure]
  gpu.multiply_efficiency: [0.785, assumed as A100]
  gpu.fp8_efficiency: [0.675, assumed as H100]
  gpu.attention_efficiency: [0.513, assumed as A100]
  gpu.memory_efficiency: [0.641, assumed as A100]
  gpu.kernel: [10.1us, assumed as A100]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [intel, assumed]
  interconnect: [nvlink, assumed as in DGX-1]
  pcie: [gen3x16, unverified vendor figure]
  proxy.handoff: [1.88us, as H100]
  proxy.post: [0.430us, as H100]
  proxy.flush: [1.50us, as H100]
  proxy.flag_scan_GBps: [20.0, as H100]

A100:
  about.clock_GHz: [1.41, unverified vendor figure]
  about.nvlink_GBps: [25, unverified vendor figure]
  about.nic_gbps: [200, as in its DGX]
  gpu.compute_capability: [80, unverified vendor figure]
  gpu.nvlinks: [12, unverified vendor figure]
  gpu.nvlink_GBps: [19.1, fitted]
  gpu.launch: [5.95us, H100's times a factor that is fitted]
  gpu.dispatch: [4.88us, H100's times a factor that is fitted]
  gpu.load: [0.743us, fitted]
  gpu.fence: [5.60us, as H100]
  gpu.enqueue: [4.49us, as H100]
  gpu.enqueue_peer: [0.381us, as H100]
  gpu.ll.step: [0.297us, H100's times a factor that is fitted]
  gpu.ll.hop: [0.398us, fitted loosely]
  gpu.ll.copy_GBps: [13.0, H100's times the ratio of their clocks]
  gpu.ll128.step: [0.892us, H100's times a factor that is fitted]
  gpu.ll128.hop: [1.19us, H100's times a factor that is fitted]
  gpu.ll128.copy_GBps: [26.1, H100's times the ratio of their clocks]
  gpu.simple.step: [1.44us, H100's times a factor that is fitted]
  gpu.simple.hop: [2.26us, H100's times a factor that is fitted]
  gpu.simple.copy_GBps: [20.0, kept as NCCL takes a channel to be since no sweep is bound by it]
  gpu.local_GBps: [34.8, H100's times the ratio of their clocks]
  gpu.read_efficiency: [0.807, fitted]
  gpu.peer_GBps: [33.5, assumed]
  gpu.nvls_efficiency: [0.812, assumed]
  gpu.nvls_GBps: [7.12, H100's times the ratio of their clocks]
  gpu.nvls_hop: [2.26us, H100's times a factor that is fitted]
  gpu.warp_copy: [1.34us, fitted loosely]
  gpu.warp_sum: [0.770us, assumed as one load]
  gpu.bf16_TFLOPS: [312, unverified vendor figure]
  gpu.fp8_TFLOPS: [0, unverified vendor figure]
  gpu.memory: [80GiB, unverified vendor figure]
  gpu.memory_GBps: [2039, unverified vendor figure]
  gpu.multiprocessors: [108, unverified vendor figure]
  gpu.multiply_efficiency: [0.785, fitted to training steps]
  gpu.fp8_efficiency: [0.675, assumed as H100]
  gpu.attention_efficiency: [0.513, fitted to training steps]
  gpu.memory_efficiency: [0.641, fitted to training steps]
  gpu.kernel: [10.1us, fitted to training steps]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [amd, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen4x16, unverified vendor figure]
  proxy.handoff: [1.88us, as H100]
  proxy.post: [0.430us, as H100]
  proxy.flush: [1.50us, as H100]
  proxy.flag_scan_GBps: [20.0, as H100]

A800:
  like: A100
  gpu.nvlinks: [8, unverified vendor figure]

H100:
  about.clock_GHz: [1.98, as the driver reports it]
  about.nvlink_GBps: [25, unverified vendor figure]
  about.nic_gbps: [400, as in its DGX]
  gpu.compute_capability: [90, unverified vendor figure]
  gpu.nvlinks: [18, unverified vendor figure]
  gpu.nvlink_GBps: [20.0, fitted]
  gpu.launch: [5.00us, measured]
  gpu.dispatch: [4.10us, measured]
  gpu.load: [0.430us, measured as a pass of LL]
  gpu.fence: [5.60us, measured with real NCCL and PCIe full]
  gpu.enqueue: [4.49us, fitted]
  gpu.enqueue_peer: [0.381us, fitted]
  gpu.ll.step: [0.250us, measured with hwrun's kernels]
  gpu.ll.hop: [0.351us, fitted]
  gpu.ll.copy_GBps: [18.2, fitted loosely]
  gpu.ll128.step: [0.750us, measured with hwrun's kernels]
  gpu.ll128.hop: [1.00us, kept as NCCL's tuner has it less two loads]
  gpu.ll128.copy_GBps: [36.6, fitted]
  gpu.simple.step: [1.21us, fitted]
  gpu.simple.hop: [1.90us, kept as NCCL's tuner has it less a step]
  gpu.simple.copy_GBps: [24.4, fitted]
  gpu.local_GBps: [48.9, measured]
  gpu.read_efficiency: [1, kept since 400G NICs were measured at the rate of the wire]
  gpu.peer_GBps: [47.0, measured on an H200]
  gpu.nvls_efficiency: [0.864, fitted]
  gpu.nvls_GBps: [10.0, kept as assumed since the sweeps only show that it is no less]
  gpu.nvls_hop: [1.90us, kept as a hop in Simple]
  gpu.warp_copy: [1.06us, fitted]
  gpu.warp_sum: [0.600us, measured on an H200]
  gpu.bf16_TFLOPS: [989, unverified vendor figure]
  gpu.fp8_TFLOPS: [1979, unverified vendor figure]
  gpu.memory: [80GiB, unverified vendor figure]
  gpu.memory_GBps: [3350, unverified vendor figure]
  gpu.multiprocessors: [132, unverified vendor figure]
  gpu.multiply_efficiency: [0.678, fitted to training steps]
  gpu.fp8_efficiency: [0.675, fitted to training steps]
  gpu.attention_efficiency: [0.607, fitted to training steps]
  gpu.memory_efficiency: [0.633, fitted to training steps]
  gpu.kernel: [22.1us, fitted to training steps]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [1.88us, fitted]
  proxy.post: [0.430us, kept since two reports bound it to 0.41 to 0.45]
  proxy.flush: [1.50us, kept as assumed]
  proxy.flag_scan_GBps: [20.0, measured]

H800:
  like: H100
  gpu.nvlinks: [8, unverified vendor figure]  # 200 GB/s each way, at 25 a link

H200:
  like: H100
  gpu.memory: [140GiB, unverified vendor figure]
  gpu.memory_GBps: [4800, unverified vendor figure]

H20:
  like: H100
  gpu.bf16_TFLOPS: [148, unverified vendor figure]
  gpu.fp8_TFLOPS: [296, unverified vendor figure]
  gpu.memory: [96GiB, unverified vendor figure]
  gpu.memory_GBps: [4000, unverified vendor figure]
  gpu.multiprocessors: [78, unverified vendor figure]
  gpu.multiply_efficiency: [0.9, assumed since power does not limit it]
  gpu.fp8_efficiency: [0.9, assumed since power does not limit it]
  gpu.attention_efficiency: [0.8, assumed since power does not limit it]

B200:
  about.clock_GHz: [1.965, unverified vendor figure]
  about.nvlink_GBps: [50, unverified vendor figure]
  about.nic_gbps: [400, as in its DGX]
  gpu.compute_capability: [100, unverified vendor figure]
  gpu.nvlinks: [18, unverified vendor figure]
  gpu.nvlink_GBps: [39.9, fitted]
  gpu.launch: [7.83us, H100's times a factor that is fitted]
  gpu.dispatch: [6.42us, H100's times a factor that is fitted]
  gpu.load: [0.425us, fitted loosely]
  gpu.fence: [5.60us, as H100]
  gpu.enqueue: [4.49us, as H100]
  gpu.enqueue_peer: [0.381us, as H100]
  gpu.ll.step: [0.392us, H100's times a factor that is fitted]
  gpu.ll.hop: [0.759us, fitted]
  gpu.ll.copy_GBps: [18.1, H100's times the ratio of their clocks]
  gpu.ll128.step: [1.17us, H100's times a factor that is fitted]
  gpu.ll128.hop: [1.57us, H100's times a factor that is fitted]
  gpu.ll128.copy_GBps: [36.4, H100's times the ratio of their clocks]
  gpu.simple.step: [1.89us, H100's times a factor that is fitted]
  gpu.simple.hop: [2.98us, H100's times a factor that is fitted]
  gpu.simple.copy_GBps: [36.1, fitted]
  gpu.local_GBps: [48.5, H100's times the ratio of their clocks]
  gpu.read_efficiency: [1, kept since 400G NICs were measured at the rate of the wire]
  gpu.peer_GBps: [42.0, fitted]
  gpu.nvls_efficiency: [0.773, fitted]
  gpu.nvls_GBps: [9.92, H100's times the ratio of their clocks]
  gpu.nvls_hop: [2.98us, H100's times a factor that is fitted]
  gpu.warp_copy: [1.15us, fitted]
  gpu.warp_sum: [1.70us, chosen so that trees reach the caps in NCCL's tuner]
  gpu.bf16_TFLOPS: [2250, unverified vendor figure]
  gpu.fp8_TFLOPS: [4500, unverified vendor figure]
  gpu.memory: [179GiB, unverified vendor figure]
  gpu.memory_GBps: [7700, unverified vendor figure]
  gpu.multiprocessors: [148, unverified vendor figure]
  gpu.multiply_efficiency: [0.678, assumed as H100]
  gpu.fp8_efficiency: [0.675, assumed as H100]
  gpu.attention_efficiency: [0.607, assumed as H100]
  gpu.memory_efficiency: [0.633, assumed as H100]
  gpu.kernel: [22.1us, assumed as H100]
  gpus_per_pcie_switch: [1, assumed]
  cpu: [intel, assumed]
  interconnect: [nvswitch, assumed]
  pcie: [gen5x16, unverified vendor figure]
  proxy.handoff: [1.88us, as H100]
  proxy.post: [0.430us, as H100]
  proxy.flush: [1.50us, as H100]
  proxy.flag_scan_GBps: [20.0, as H100]

V100-PCIe:
  like: V100
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
  gpu.bf16_TFLOPS: [112, unverified vendor figure]

A100-PCIe:
  like: A100
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
  gpu.memory_GBps: [1935, unverified vendor figure]

A800-PCIe:
  like: A800
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
  gpu.memory_GBps: [1935, unverified vendor figure]

H100-PCIe:
  like: H100
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
  gpu.bf16_TFLOPS: [756, unverified vendor figure]
  gpu.fp8_TFLOPS: [1513, unverified vendor figure]
  gpu.memory_GBps: [2000, unverified vendor figure]
  gpu.multiprocessors: [114, unverified vendor figure]

H800-PCIe:
  like: H800
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
  gpu.bf16_TFLOPS: [756, unverified vendor figure]
  gpu.fp8_TFLOPS: [1513, unverified vendor figure]
  gpu.memory_GBps: [2000, unverified vendor figure]
  gpu.multiprocessors: [114, unverified vendor figure]

H200-PCIe:
  like: H200
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]
  gpu.bf16_TFLOPS: [835, unverified vendor figure]
  gpu.fp8_TFLOPS: [1671, unverified vendor figure]

H20-PCIe:
  like: H20
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]

B200-PCIe:
  like: B200
  gpu.nvlinks: [0, assumed]
  interconnect: [pcie, assumed]

B300:
  like: B200
  about.nic_gbps: [800, as in its DGX]
  gpu.compute_capability: [103, as drivers report it]
  gpu.memory: [268GiB, as drivers report it]
  gpu.memory_GBps: [8000, datasheet at second hand]
  pcie: [gen6x16, datasheet at second hand]

GB200:
  like: B200
  gpu.bf16_TFLOPS: [2500, datasheet at second hand]
  gpu.fp8_TFLOPS: [5000, datasheet at second hand]
  gpu.memory: [185GiB, as drivers report it]
  gpu.memory_GBps: [8000, datasheet at second hand]
  gpu.multiprocessors: [152, as drivers report it]
  gpus: [4, NVIDIA's guide to NVL72]
  nvlink_domain: [18, NVIDIA's guide to NVL72]
  cpu: [grace, NVIDIA's guide to NVL72]
  nic.path: [phb, assumed as ConnectX-7 on the Grace's own PCIe]

GB300:
  like: GB200
  about.nic_gbps: [800, NVIDIA's guide to NVL72]
  gpu.compute_capability: [103, as drivers report it]
  gpu.memory: [277GiB, as drivers report it]
  pcie: [gen6x16, datasheet at second hand]
  nic.path: [auto, at second hand; each ConnectX-8 is its GPU's PCIe switch]

GH200:
  like: H100
  gpu.memory: [95GiB, datasheet at second hand; of the model with HBM3]
  gpu.memory_GBps: [4000, datasheet at second hand; of the model with HBM3]
  gpus: [4, assumed as in supercomputers]
  interconnect: [nvlink, assumed as in supercomputers]
  cpu: [grace, datasheet at second hand]
  gpu_numa: [separate, each has its own Grace]
  nic.path: [phb, assumed as NICs on the Grace's own PCIe]

A40:
  like: A100-PCIe
  about.nvlink_GBps: [14, datasheet at second hand; of the optional bridge]
  gpu.compute_capability: [86, datasheet at second hand]
  gpu.nvlink_GBps: [10.8, assumed as efficient as A100's]
  gpu.bf16_TFLOPS: [149.7, datasheet at second hand]
  gpu.memory: [45GiB, unverified; 48 GB less what ECC takes]
  gpu.memory_GBps: [696, datasheet at second hand]
  gpu.multiprocessors: [84, unverified vendor figure]

A10:
  like: A40
  gpu.bf16_TFLOPS: [125, datasheet at second hand]
  gpu.memory: [22GiB, unverified; 24 GB less what ECC takes]
  gpu.memory_GBps: [600, datasheet at second hand]
  gpu.multiprocessors: [72, unverified vendor figure]

# One die, and a clock at least as high as H100's.
L40S:
  like: H100-PCIe
  about.nic_gbps: [200, as A100]
  gpu.compute_capability: [89, datasheet at second hand]
  gpu.bf16_TFLOPS: [362, datasheet at second hand]
  gpu.fp8_TFLOPS: [733, datasheet at second hand]
  gpu.memory: [45GiB, unverified; 48 GB less what ECC takes]
  gpu.memory_GBps: [864, datasheet at second hand]
  gpu.multiprocessors: [142, datasheet at second hand]
  gpu.read_efficiency: [0.8, kept as about A100's]
  gpu.multiply_efficiency: [0.785, assumed as A100]
  gpu.attention_efficiency: [0.513, assumed as A100]
  gpu.memory_efficiency: [0.641, assumed as A100]
  gpu.kernel: [10.1us, assumed as A100]
  gpus_per_pcie_switch: [2, assumed]
  cpu: [amd, assumed]
  pcie: [gen4x16, unverified vendor figure]

RTX4090:
  like: L40S
  gpu.bf16_TFLOPS: [165.2, datasheet at second hand; with sums in fp32]
  gpu.fp8_TFLOPS: [330.3, datasheet at second hand; with sums in fp32]
  gpu.memory: [24GiB, datasheet at second hand]
  gpu.memory_GBps: [1008, datasheet at second hand]
  gpu.multiprocessors: [128, datasheet at second hand]
  gpus_per_pcie_switch: [1, assumed]
  peer_to_peer: ["false", only patched drivers allow it on GeForce]
  gpudirect: ["false", unverified; NVIDIA lists no GeForce for it]

# The server edition. It has one die like H100, not two like B200.
RTXPRO6000:
  like: H100-PCIe
  gpu.compute_capability: [120, datasheet at second hand]
  gpu.bf16_TFLOPS: [504, unverified vendor figure]
  gpu.fp8_TFLOPS: [1008, unverified vendor figure]
  gpu.memory: [95GiB, as drivers report it]
  gpu.memory_GBps: [1597, unverified vendor figure]
  gpu.multiprocessors: [188, datasheet at second hand]
  gpus_per_pcie_switch: [2, assumed]

RTX6000D:
  like: RTXPRO6000
  gpu.bf16_TFLOPS: [148, unverified; a published microbenchmark reaches 143]
  gpu.fp8_TFLOPS: [296, assumed as twice bf16]
  gpu.memory: [83GiB, as drivers report it]
  gpu.memory_GBps: [1398, assumed from its 448-bit bus]
  gpu.multiprocessors: [156, as drivers report it]
  gpu.multiply_efficiency: [0.9, assumed since power does not limit it]
  gpu.fp8_efficiency: [0.9, assumed since power does not limit it]
  gpu.attention_efficiency: [0.8, assumed since power does not limit it]

RTX5090:
  like: RTXPRO6000
  gpu.bf16_TFLOPS: [209.5, unverified vendor figure; with sums in fp32]
  gpu.fp8_TFLOPS: [419, unverified vendor figure; with sums in fp32]
  gpu.memory: [32GiB, datasheet at second hand]
  gpu.memory_GBps: [1792, datasheet at second hand]
  gpu.multiprocessors: [170, datasheet at second hand]
  gpus_per_pcie_switch: [1, assumed]
  peer_to_peer: ["false", only patched drivers allow it on GeForce]
  gpudirect: ["false", unverified; NVIDIA lists no GeForce for it]

# DGX Spark. Its ConnectX-7 hangs on two PCIe links, which count as two NICs.
GB10:
  like: RTXPRO6000
  about.nic_gbps: [100, what each half of its ConnectX-7 carries]
  gpu.compute_capability: [121, datasheet at second hand]
  gpu.bf16_TFLOPS: [125, derived from 1 PFLOPS of sparse fp4]
  gpu.fp8_TFLOPS: [250, derived from 1 PFLOPS of sparse fp4]
  gpu.memory: [119GiB, datasheet at second hand; shared with the CPU]
  gpu.memory_GBps: [273, datasheet at second hand]
  gpu.multiprocessors: [48, datasheet at second hand]
  gpus: [1, datasheet at second hand]
  gpus_per_pcie_switch: [1, datasheet at second hand]
  cpu: [grace, datasheet at second hand]
  nics: [2, a published review]
  pcie: [gen5x4, a published review]
  gpu_pcie: [gen5x16, assumed; the GPU is on the CPU's package]
  nic.path: [phb, a published review]
  gpudirect: ["false", NVIDIA's support forum]
