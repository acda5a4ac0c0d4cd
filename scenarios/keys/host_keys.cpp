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
  return gpuKeys() + Keys{
                         pcieKey("Each NIC's slot.").fromCatalogue(),
                         Key("gpudirect", "Whether NICs reach GPU memory directly.")
                             .oneOf({"true"})
                             .notModelled({"false"})
                             .byDefault("true"),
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
