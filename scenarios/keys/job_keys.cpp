#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {
namespace {

Key sizesKey() {
  return Key("sizes", "Message sizes as nccl-tests counts them. A background job has exactly one.")
      .list(messageSizeKey("", ""), 1, 256)
      .map({
          Key("from", "The first size (nccl-tests' -b).").quantity(Unit::Size, "1", "64GiB"),
          messageSizeKey("to", "No size is larger (-e)."),
          Key("factor", "Each size is this multiple of the last (-f).").integer(2, 1024).byDefault("2"),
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
