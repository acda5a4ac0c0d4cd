#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {

Key flowKey() {
  return each().map({
      hostSetKey("from", "The host set that sends."),
      hostSetKey("to", "The host set that receives, each from every sender.").derived("by shift"),
      Key("shift", "Instead of to: host i sends to host i + shift, modulo hosts.count.")
          .integer(-kMaxHosts, kMaxHosts)
          .derived("to applies"),
      messageSizeKey("size", "Bytes of each flow."),
      Key("tc", "Traffic class, on RoCE.").integer(0, 255).byDefault("0"),
      Key("qps", "Queue pairs, which share the bytes evenly.").integer(1, 128).byDefault("1"),
      startKey("When it starts."),
      Key("nic", "The NIC at both ends, by index or name.").text().byDefault("0"),
      Key("rate", "Limit on each flow's payload rate.").quantity(Unit::Speed, "1M", "1600G").derived("none"),
      Key("every", "Repeats the flow with this period; background jobs only.")
          .quantity(Unit::Duration, "1us", "60s")
          .derived("once"),
      Key("sl", "InfiniBand service level.").integer(0, kServiceLevels - 1).byDefault("0"),
      Key("gid_index", "The row of each NIC's GID table, on RoCE.")
          .integer(0, 255)
          .derived("the first ipv4-v2"),
      Key("gpu", "Reads and writes this GPU's memory at both ends.").integer(0, 15).derived("host memory"),
      Key("timeout", "An acknowledgement may take 4.096 us times 2 to this power; 0 waits for ever.")
          .integer(0, 31)
          .byDefault("14", "perftest"),
      Key("retry_cnt", "Retries before the queue pair fails.").integer(0, 7).byDefault("7", "perftest"),
  });
}

}  // namespace fabsim::input
