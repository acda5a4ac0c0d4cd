#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {
namespace {

using Keys = std::vector<Key>;

constexpr std::string_view kConnectX6 = "a published ConnectX-6 Dx buffer dump";

Keys operator+(Keys first, const Keys& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Key byteRateKey(std::string_view name, std::string_view help) {
  return Key(name, help).quantity(Unit::Number, "0.01", "10000").fromCatalogue();
}

Key protocolKey(std::string_view name, std::string_view help) {
  return Key(name, help)
      .map({
          delayKey("step", "A thread block's own work for each step, whatever its size.").fromCatalogue(),
          delayKey("hop", "From a store until another GPU of the host sees it.").fromCatalogue(),
          byteRateKey("copy_GBps", "Payload that one channel copies or reduces."),
      });
}

Key gpuKey() {
  return Key("gpu", "A model of the catalogue, or a map that changes some of its figures.")
      .map({
          Key("model", "The catalogue entry.").oneOf(gpuModels()).byDefault("H100"),
          Key("compute_capability", "80 for sm80.").integer(70, 120).fromCatalogue(),
          Key("nvlinks", "NVLinks of each GPU.").integer(0, 72).fromCatalogue(),
          byteRateKey("nvlink_GBps", "Payload of one NVLink, each way."),
          delayKey("launch", "From the end of one kernel to the first step of the next.").fromCatalogue(),
          protocolKey("ll", "Costs of the LL protocol."),
          protocolKey("ll128", "Costs of the LL128 protocol."),
          protocolKey("simple", "Costs of the Simple protocol."),
      })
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

Key pcieKey(std::string_view help) {
  return Key("pcie", help)
      .oneOf({"gen3x1", "gen3x2", "gen3x4", "gen3x8", "gen3x16", "gen4x1", "gen4x2", "gen4x4", "gen4x8",
              "gen4x16", "gen5x1", "gen5x2", "gen5x4", "gen5x8", "gen5x16"})
      .notModelled({"gen6x1", "gen6x2", "gen6x4", "gen6x8", "gen6x16"});
}

Keys nicKeys() {
  return {
      Key("mtu",
          "On Ethernet the interface's MTU, at least 352: a packet carries the largest of 256 to 4096 bytes "
          "that leaves 96 spare. On InfiniBand that payload itself.")
          .integer(256, 9978)
          .byDefault("4200")
          .derived("on InfiniBand always 4096", "NVIDIA's advice for 4096-byte packets")
          .fromFactory("1500"),
      pfcPrioritiesKey("pfc"),
      Key("prio2buffer", "The receive buffer of each priority.")
          .oneOf({"firmware"})
          .list(each().integer(0, kPriorities - 1), kPriorities, kPriorities)
          .derived("firmware's, or once buffers are written, 1 for PFC priorities and 0 for the rest"),
      Key("buffer_size", "The size of each receive buffer.")
          .oneOf({"firmware"})
          .list(each().quantity(Unit::Size, "0", "64MiB"), kPriorities, kPriorities)
          .derived("firmware's, or once buffers are written, 20016 if lossy and up to 589823 if lossless",
                   kConnectX6),
      Key("cable_len", "The length the driver is told; fabric.cable is the truth.")
          .quantity(Unit::WholeMetres, "1", "999")
          .byDefault("7")
          .derived("once buffers are written, the least that covers the link, from the true length up",
                   "mlx5 driver"),
      Key("port_buffer", "Memory that the eight receive buffers share.")
          .quantity(Unit::Size, "64KiB", "64MiB")
          .byDefault("1027728", kConnectX6),
      Key("cell", "Unit in which receive buffers are allocated.")
          .quantity(Unit::Size, "16", "1024")
          .byDefault("144", kConnectX6),
      delayKey("latency", "Between wire and memory, each way.").byDefault("300ns", kAssumed),
      schedulingKey(),
      congestionControlKey(),
      Key("recovery", "What this NIC asks its senders to repeat after a loss.")
          .oneOf({"go-back-n", "selective-repeat"})
          .byDefault("go-back-n", "mlx5"),
      Key("reordering", "Whether it accepts packets out of order.")
          .oneOf({"true", "false"})
          .derived("true if routing is adaptive or spray", kAssumed)
          .fromFactory("false"),
      Key("min_timeout", "Firmware's floor under a queue pair's timeout.")
          .quantity(Unit::Duration, "0", "60s")
          .byDefault("268ms", "second-hand reports of mlx5 firmware"),
      Key("adaptive_timeout", "A shorter first timeout, doubled until it reaches the queue pair's.")
          .quantity(Unit::Duration, "10us", "60s")
          .oneOf({"off"})
          .byDefault("off", kAssumed),
      Key("ports", "Ports of each NIC. More than one is not modelled yet.").integer(1, 4).byDefault("1"),
      Key("bond", "Bonding of a NIC's ports.").notModelled(),
  };
}

Key listedNicKey() {
  const Keys own{
      Key("name", "The RDMA device's name.").text().derived("mlx5_0, mlx5_1 and so on"),
      speedKey("speed", "Speed of its link.").derived("the host's"),
      pcieKey("Its slot.").derived("the host's"),
      Key("network", "The network it is on.").notModelled(),
      Key("numa", "Its NUMA node.").notModelled(),
      Key("path", "Its PCIe distance from the GPUs.").notModelled(),
  };
  return each().map(own + nicKeys());
}

Keys hostKeys() {
  return {
      gpuKey(),
      Key("gpus", "GPUs in a host.").integer(1, 16).byDefault("8"),
      Key("gpus_per_pcie_switch", "GPUs that share a PCIe switch.").integer(1, 16).fromCatalogue(),
      Key("cpu", "The CPU's vendor, which NCCL's tuner takes into account.")
          .oneOf({"intel", "amd"})
          .fromCatalogue(),
      Key("interconnect", "What joins a host's GPUs. With more than one GPU, only nvswitch is modelled yet.")
          .oneOf({"nvswitch", "nvlink", "pcie"})
          .fromCatalogue(),
      pcieKey("Each NIC's slot.").fromCatalogue(),
      Key("gpudirect", "Whether NICs reach GPU memory directly.")
          .oneOf({"true"})
          .notModelled({"false"})
          .byDefault("true"),
      proxyKey(),
      Key("nic", "Settings of every NIC.").map(nicKeys()),
      Key("nics", "NICs in a host: how many, or a map for each.")
          .integer(1, kMaxNics)
          .list(listedNicKey(), 1, kMaxNics)
          .derived("one a GPU"),
  };
}

}  // namespace

Key hostsKey() {
  const Keys identity{
      Key("count", "Number of hosts.")
          .integer(1, kMaxHosts)
          .derived("the number of names; required without them"),
      hostSetKey("names", "Host names, or Slurm host lists.").derived("host0, host1 and so on"),
  };
  const Keys selection{
      hostSetKey("hosts", "The host set to change."),
      speedKey("speed", "Speed of their links.").derived("fabric.speed"),
  };
  const Key overrides = Key("overrides", "Changes for some hosts; later ones win.")
                            .list(each().map(selection + hostKeys()), 0, kMaxOverrides)
                            .derived("none");
  return Key("hosts", "The servers.").map(identity + hostKeys() + Keys{overrides});
}

}  // namespace fabsim::input
