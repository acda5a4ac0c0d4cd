#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {
namespace {

Key lengthKey(std::string_view name, std::string_view help) {
  return Key(name, help).quantity(Unit::Distance, "0.1m", "100km");
}

Key bufferKey(std::string_view name, std::string_view help) {
  return Key(name, help).quantity(Unit::Size, "0", "16GiB");
}

Key alphaKey(std::string_view name, std::string_view help) {
  return Key(name, help).quantity(Unit::Number, "0.001", "1024");
}

Key linkKey() {
  return each()
      .list(each().text(), 2, 2)
      .map({
          Key("between", "The two ends: HOST:NIC, or a switch's name.").list(each().text(), 2, 2),
          speedKey("speed", "Speed of the link; a slower NIC still wins.").derived("fabric.speed"),
          lengthKey("length", "Length of the cable.")
              .derived("fabric.cable.host at a NIC, else fabric.cable.uplink"),
          Key("count", "Parallel links.").integer(1, kMaxSwitchPorts).byDefault("1"),
      });
}

Key topologyKey() {
  return Key("topology", "A Clos, any cabling as links, or direct: two hosts, NIC i to NIC i.")
      .oneOf({"direct"})
      .derived("the smallest non-blocking, rail-wired Clos of 64-port switches")
      .map({
          Key("pods", "Pods, which cores join.").integer(1, kMaxSwitchPorts).derived("one, up to 64 leaves"),
          Key("leaves", "Leaves in a pod.")
              .integer(1, kMaxSwitchPorts)
              .derived("one if 64 ports suffice, else enough for 32 NICs each"),
          Key("spines", "Spines in a pod.")
              .integer(0, kMaxSwitchPorts)
              .derived("the fewest that do not block"),
          Key("uplinks", "Parallel links between a leaf and a spine.")
              .integer(1, kMaxSwitchPorts)
              .derived("one if spines is given, else enough not to block"),
          Key("oversubscription", "A leaf's NICs for each uplink, as 2 or 2:1; sets spines and uplinks.")
              .quantity(Unit::Number, "0.1", "1024")
              .byDefault("1"),
          Key("cores", "Cores in all. Spine s and core c are linked if equal modulo gcd(spines, cores).")
              .integer(0, kMaxSwitches)
              .derived("the fewest that do not block"),
          Key("core_uplinks", "Parallel links between a spine and a core.")
              .integer(1, kMaxSwitchPorts)
              .derived("one if cores is given, else enough not to block"),
          Key("wiring", "rail: NIC i goes to leaf i of its group. block: a host's NICs share one leaf.")
              .oneOf({"rail", "block"})
              .byDefault("rail"),
          Key("hosts_per_leaf", "Fills leaves in order with this many hosts; auto spreads them evenly.")
              .integer(1, kMaxSwitchPorts)
              .oneOf({"auto"})
              .byDefault("auto"),
          Key("switches", "The switches that links may name, or Slurm lists of them.")
              .list(each().text(), 0, kMaxSwitches)
              .derived("those that links name"),
          Key("links", "Every cable, as its two ends or as a map.")
              .list(linkKey(), 1, kMaxListedLinks)
              .derived("a Clos"),
          Key("file", "A YAML file with the list of links or this map, relative to the scenario.")
              .text()
              .derived("none"),
      });
}

Key switchPfcKey() {
  return Key("pfc", "When a switch pauses its senders: by alpha, by alpha_index, or by xoff and xon.")
      .map({
          pfcPrioritiesKey("priorities"),
          alphaKey("alpha", "A port and priority pauses at this multiple of the free shared buffer.")
              .byDefault("0.125", kAssumed),
          Key("alpha_index", "Alpha as 2^(index - 7): Broadcom's usual ladder, unverified.")
              .integer(0, 10)
              .derived("alpha applies"),
          bufferKey("xon_offset", "It resumes this far below the alpha threshold.")
              .byDefault("6KB", "Huawei CloudEngine reference"),
          bufferKey("xoff", "A fixed threshold to pause at.").derived("alpha applies"),
          bufferKey("xon", "A fixed threshold to resume at.").derived("alpha applies"),
          Key("headroom", "Room for what arrives after a pause, for each port and lossless priority.")
              .quantity(Unit::SizeOrCells, "0", "16GiB")
              .derived("enough for the worst link", "SONiC's Spectrum formula"),
          bufferKey("headroom_pool",
                    "Buffer set aside for headroom; auto is their sum, at most half the buffer.")
              .oneOf({"auto"})
              .byDefault("auto", kAssumed),
      });
}

Key ecnKey() {
  constexpr std::string_view kCumulus = "Cumulus Linux's RoCE profile";
  return Key("ecn", "Marking of packets by the length of their egress queue.")
      .oneOf({"true", "false"})
      .emptyMapAs("true")
      .derived("true on RoCE")
      .fromFactory("false")
      .map({
          bufferKey("kmin", "Below this no packet is marked.").byDefault("150KB", kCumulus),
          bufferKey("kmax", "Above this every packet is marked.").byDefault("1500KB", kCumulus),
          Key("pmax", "The probability at kmax, which rises linearly from kmin.")
              .quantity(Unit::Fraction, "0", "1")
              .byDefault("100%", kCumulus),
      });
}

Key switchKey() {
  return Key("switch", "Settings of every switch.")
      .map({
          Key("model", "A switch of the catalogue, whose figures replace the defaults.")
              .oneOf(switchModels())
              .derived("none"),
          Key("buffer", "Packet memory that all ports share.")
              .quantity(Unit::Size, "64KiB", "16GiB")
              .byDefault("32MiB", "Trident 3"),
          Key("cell", "Unit in which the buffer is allocated.")
              .quantity(Unit::Size, "16", "1024")
              .byDefault("256", "Trident 3"),
          delayKey("latency", "Forwarding delay of a data packet.")
              .byDefault("500ns")
              .derived("on InfiniBand 130ns, as Quantum", kAssumed),
          alphaKey("lossy_alpha", "A lossy egress queue may hold this multiple of the free shared buffer.")
              .byDefault("1", kAssumed),
          switchPfcKey(),
          ecnKey(),
          schedulingKey(),
          Key("vl_buffer", "InfiniBand: the receive buffer of a virtual lane, in switches and NICs.")
              .quantity(Unit::Size, "8KiB", "16MiB")
              .byDefault("64KiB", kAssumed),
          Key("credit_update",
              "InfiniBand: freed space is advertised once there is this much; 0 is packet by packet.")
              .quantity(Unit::Size, "0", "128KiB")
              .byDefault("0", kAssumed),
          delayKey("credit_delay", "InfiniBand: a port's time to act on new credits.")
              .byDefault("100ns", kAssumed),
          Key("sl2vl", "InfiniBand: the virtual lane of each service level.")
              .list(each().integer(0, kPriorities - 1), kServiceLevels, kServiceLevels)
              .derived("the level modulo 8", kAssumed),
      });
}

}  // namespace

Key fabricKey() {
  return Key("fabric", "The network.")
      .map({
          Key("type", "The transport. Only `fabsim schedule` takes tcp.")
              .oneOf({"roce", "infiniband", "tcp"})
              .byDefault("roce"),
          speedKey(
              "speed",
              "Speed of every link. On InfiniBand any speed may be EDR, HDR100, HDR, NDR200, NDR or XDR."),
          topologyKey(),
          Key("cable", "True cable lengths; fibre takes 5.05 ns a metre.")
              .map({
                  lengthKey("host", "From a NIC.").byDefault("7m", kAssumed),
                  lengthKey("uplink", "Between switches.").byDefault("50m", kAssumed),
              }),
          Key("fec", "Forward error correction.")
              .oneOf({"auto", "none", "firecode", "rs", "ll-rs"})
              .byDefault("auto"),
          Key("ber", "Bit error rate before FEC.").quantity(Unit::Number, "0", "0.01").byDefault("0"),
          Key("routing", "How a switch chooses among equal paths.")
              .oneOf({"ecmp", "static", "adaptive", "spray"})
              .derived("static on InfiniBand, otherwise ecmp"),
          Key("reroute_delay", "From a fault until routes change.").notModelled(),
          delayKey("pause_response", "A port's time to obey a pause; auto is half of what IEEE 802.3 allows.")
              .oneOf({"auto"})
              .byDefault("auto", kAssumed),
          Key("pause_quanta", "Length of a pause, in units of 512 bit times.")
              .integer(512, 65535)
              .byDefault("65535", "Linux mlxsw driver"),
          switchKey(),
      });
}

}  // namespace fabsim::input
