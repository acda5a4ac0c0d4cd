#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/keys/keys.hpp"

namespace fabsim::input {
namespace {

Key byteRateKey(std::string_view name, std::string_view help) {
  return Key(name, help).quantity(Unit::Number, "0.01", "10000").fromCatalogue();
}

Key protocolKey(std::string_view name, std::string_view help) {
  return Key(name, help)
      .map({
          delayKey("step", "A thread block's own work for each step, whatever its size.").fromCatalogue(),
          delayKey("hop", "From a store until another GPU of the host sees it.").fromCatalogue(),
          byteRateKey("copy_GBps",
                      "Payload that one channel copies or reduces where another GPU takes part."),
      });
}

Keys computeKeys() {
  const auto share = [](std::string_view name, std::string_view help) {
    return Key(name, help).quantity(Unit::Number, "0.01", "1").fromCatalogue();
  };
  return {
      Key("bf16_TFLOPS", "Peak rate of dense 16-bit multiplies.")
          .quantity(Unit::Number, "1", "100000")
          .fromCatalogue(),
      Key("fp8_TFLOPS", "The same in fp8; 0 if it has none.")
          .quantity(Unit::Number, "0", "100000")
          .fromCatalogue(),
      Key("memory", "The GPU's memory.").quantity(Unit::Size, "1GiB", "4096GiB").fromCatalogue(),
      Key("memory_GBps", "Its peak rate.").quantity(Unit::Number, "10", "100000").fromCatalogue(),
      Key("multiprocessors", "Streaming multiprocessors.").integer(1, 1024).fromCatalogue(),
      share("multiply_efficiency", "The share of bf16_TFLOPS that a training step's multiplies reach."),
      share("fp8_efficiency", "The share of fp8_TFLOPS that they reach in fp8."),
      share("attention_efficiency", "The share of bf16_TFLOPS that cuDNN's attention reaches."),
      share("memory_efficiency", "The share of memory_GBps that kernels reach."),
      delayKey("kernel", "What each of a training step's kernels takes besides.").fromCatalogue(),
      Key("channel_share", "The share of its speed that computing loses to each channel of a call beside it.")
          .quantity(Unit::Number, "0", "1")
          .derived("1.05 / multiprocessors", "measured on an H200"),
      Key("speed",
          "A factor on the speed of all computing, which `fabsim calibrate` fits to a measured step.")
          .quantity(Unit::Number, "0.01", "100")
          .byDefault("1"),
      Key("speeds", "A further factor for slow GPUs: one for each GPU of the host, or one for them all.")
          .list(each().quantity(Unit::Number, "0.01", "100"), 1, 16)
          .derived("all 1"),
  };
}

Key gpuKey() {
  return Key("gpu", "A model of the catalogue, or a map that changes its figures or describes another GPU.")
      .map(
          Keys{
              Key("model", "The catalogue entry, or your name for another GPU.")
                  .text()
                  .oneOf(gpuModels())
                  .byDefault(kDefaultGpu),
              Key("like",
                  "The entry from which a GPU that is not in the catalogue borrows what you leave out.")
                  .oneOf(gpuModels())
                  .derived("the nearest to its datasheet"),
              Key("compute_capability", "80 for sm80.").integer(70, 200).fromCatalogue(),
              Key("nvlinks", "NVLinks of each GPU.").integer(0, 72).fromCatalogue(),
              byteRateKey("nvlink_GBps", "Payload of one NVLink, each way."),
              Key("nvlink_total_GBps",
                  "NVLink's bandwidth as a datasheet gives it, over all links and both ways. It sets "
                  "nvlink_GBps.")
                  .quantity(Unit::Number, "10", "100000")
                  .derived("none"),
              delayKey("launch", "From the end of one kernel to the first step of the next.").fromCatalogue(),
              delayKey("dispatch", "Added to that for LL128 and Simple, whose code the kernel must call.")
                  .fromCatalogue(),
              delayKey("load", "A thread block's wait for memory in each pass: once in LL, twice in LL128.")
                  .fromCatalogue(),
              delayKey("fence",
                       "What a Simple step that uses a NIC waits for PCIe, and a system fence in a job with "
                       "eight GPUs of a host or rack.")
                  .fromCatalogue(),
              delayKey("enqueue", "The CPU's work to enqueue one operation on one GPU.").fromCatalogue(),
              delayKey("enqueue_peer", "Its further work for each send or receive of the operation.")
                  .fromCatalogue(),
              protocolKey("ll", "Costs of the LL protocol."),
              protocolKey("ll128", "Costs of the LL128 protocol."),
              protocolKey("simple", "Costs of the Simple protocol."),
              byteRateKey("local_GBps",
                          "The most that one channel copies from one source to one destination."),
              delayKey("host_load",
                       "A thread block's round trip over PCIe to host memory, for staged data and a lone "
                       "GPU's fence.")
                  .byDefault("1.16us", "measured on an H100"),
              Key("read_efficiency",
                  "The share of its PCIe slot's rate at which a GPU's data leaves for NICs.")
                  .quantity(Unit::Number, "0.01", "1")
                  .fromCatalogue(),
              byteRateKey(
                  "peer_GBps",
                  "What one channel sends and receives in all, in sendrecv, alltoall, gather and scatter."),
              Key("nvls_efficiency", "The share of NVLink's rate that sums and multicasts in NVSwitch get.")
                  .quantity(Unit::Number, "0.01", "1")
                  .fromCatalogue(),
              byteRateKey("nvls_GBps",
                          "What one channel of a GPU reads of NVSwitch's sums, with four warps."),
              delayKey("warp_copy",
                       "In Simple trees, CollNet, NVLS, sends and receives, what a warp takes to copy 4 KiB "
                       "(2 KiB on Volta).")
                  .fromCatalogue(),
              delayKey("warp_sum", "What it takes longer for each further source that it adds.")
                  .fromCatalogue(),
              delayKey("nvls_hop", "From a GPU's part of such a sum or multicast until the others see it.")
                  .fromCatalogue(),
          } +
          computeKeys())
      .shortFor("model")
      .derived("that of `model`");
}

Key proxyKey() {
  return Key("proxy", "NCCL's CPU thread that drives a GPU's network connections.")
      .map({
          delayKey("handoff", "For a flag to pass between GPU and thread, either way.").fromCatalogue(),
          delayKey("post", "The thread's work for each send, receive or completion.").fromCatalogue(),
          delayKey("flush", "The read that follows a Simple receive before Hopper.").fromCatalogue(),
          byteRateKey("flag_scan_GBps", "Checking LL flags before a send."),
      });
}

}  // namespace

std::vector<Key> gpuKeys() {
  return {
      gpuKey(),
      Key("gpus", "GPUs in a host.")
          .integer(1, 16)
          .byDefault("8")
          .derived("fewer where the catalogue says so"),
      Key("gpus_per_pcie_switch", "GPUs that share a PCIe switch.").integer(1, 16).fromCatalogue(),
      Key("cpu", "The CPU's kind, which NCCL takes into account. C2C joins a grace to its GPUs.")
          .oneOf({"intel", "amd", "grace"})
          .fromCatalogue(),
      Key("c2c_GBps", "With grace, what C2C carries between each GPU and its CPU, each way.")
          .quantity(Unit::Number, "0.01", "10000")
          .oneOf({"auto"})
          .byDefault("auto", "NVIDIA's 450 for one Grace, shared by the GPUs of its NUMA node"),
      Key("nvlink_domain", "Consecutive hosts whose GPUs share NVLink switches, as the trays of a rack do.")
          .integer(1, 256)
          .byDefault("1")
          .derived("a rack where the catalogue says so"),
      Key("interconnect", "What joins a host's GPUs. nvlink is direct links, without a switch.")
          .oneOf({"nvswitch", "nvlink", "pcie"})
          .fromCatalogue(),
      Key("nvlink_mesh",
          "With nvlink, the links between each two GPUs: a row for each, as in nvidia-smi topo -m.")
          .oneOf({"auto"})
          .list(each().list(each().integer(0, 72), 1, 16), 1, 16)
          .byDefault("auto", "DGX-1's cube for eight GPUs of six links; else all to all"),
      Key("topology_xml",
          "A file of NCCL_TOPO_FILE's or NCCL_TOPO_DUMP_FILE's form, for the host keys that are left out.")
          .text()
          .derived("none"),
      proxyKey(),
  };
}

}  // namespace fabsim::input
