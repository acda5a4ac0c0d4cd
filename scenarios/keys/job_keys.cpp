#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {
namespace {

Key messageSizeKey(std::string_view name, std::string_view help) {
  return Key(name, help).quantity(Unit::Size, "0", "64GiB");
}

Key startKey(std::string_view help) {
  return Key("start", help).quantity(Unit::Duration, "0", "60s").byDefault("0");
}

Key sizesKey() {
  return Key("sizes", "Message sizes as nccl-tests counts them. A background job has exactly one.")
      .list(messageSizeKey("", ""), 1, 256)
      .map({
          Key("from", "The first size (nccl-tests' -b).").quantity(Unit::Size, "1", "64GiB"),
          messageSizeKey("to", "No size is larger (-e)."),
          Key("factor", "Each size is this multiple of the last (-f).").integer(2, 1024).byDefault("2"),
      });
}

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
      Key("timeout", "An acknowledgement may take 4.096 us times 2 to this power; 0 waits for ever.")
          .integer(0, 31)
          .byDefault("14", "perftest"),
      Key("retry_cnt", "Retries before the queue pair fails.").integer(0, 7).byDefault("7", "perftest"),
  });
}

}  // namespace

Key jobsKey() {
  const Key job = each().map({
      Key("name", "A label for the results.").text().derived("job0, job1 and so on"),
      Key("collective", "The operation, by nccl-tests' name.")
          .oneOf({"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"})
          .notModelled({"alltoall", "alltoallv", "gather", "scatter", "sendrecv", "hypercube"})
          .derived("flows apply"),
      hostSetKey("hosts", "The host set that takes part, in rank order.").byDefault("all"),
      Key("gpus", "Uses the first so many GPUs of each host.").integer(1, 16).derived("all"),
      sizesKey(),
      Key("iterations", "Back-to-back operations that a time stands for.")
          .integer(1, 1'000'000)
          .byDefault("20", "nccl-tests' -n"),
      Key("nccl_version", "2.28 or 2.28.x; others are not modelled yet.").text().byDefault("2.28"),
      Key("env", "NCCL_ variables, as text. NCCL_IB_TC sets the traffic class.")
          .anyNames(each().text())
          .derived("NCCL's own defaults"),
      startKey("When a background collective starts."),
      Key("flows", "Plain RDMA writes, instead of a collective and its keys.")
          .list(flowKey(), 1, kMaxFlows)
          .derived("collective applies"),
  });
  return Key("jobs", "The traffic. The first job is measured, and the others are background.")
      .list(job, 1, 256);
}

}  // namespace fabsim::input
