// Stands in for hwrun-gpu, so that hwrun's own work can be tested without a GPU.
// Rank r takes 100 + 10 r us an operation, and 20 more in place.
// NCCL_FAULT names what rank 1 does at the size of 1024 elements.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "hwrun/protocol.hpp"

namespace fabsim::hwrun {
namespace {

void cause(const std::string& fault) {
  if (fault == "linger") {
    mkdir("dying", 0777);
    usleep(300'000);
    raise(SIGKILL);
  }
  if (fault == "crash") raise(SIGSEGV);
  if (fault == "freeze") raise(SIGSTOP);
  if (fault == "wait") pause();
  if (fault == "error") throw Failure("the network is gone");
  if (fault == "kill-rank") kill(getppid(), SIGKILL);
  if (fault == "freeze-rank") kill(getppid(), SIGSTOP);
}

int pretend() {
  Environment variables = environment("NCCL_");
  const std::string fault = variables.contains("NCCL_FAULT") ? variables["NCCL_FAULT"] : "";
  CollectivePart part;
  Operation operation;
  return serve([&](Step step, std::string_view request,
                   const Channel& /*channel*/) -> std::optional<std::string> {
    if (step == Step::Open) {
      part = decode<CollectivePart>(request);
      return encode(GpuReport{fault == "one-gpu" ? "" : std::to_string(part.gpu), "Fake", "2.28.3", "13.0",
                              "13.0", "id"});
    }
    if (step == Step::Join) return encode(environment());
    if (step == Step::Arm) operation = decode<Operation>(request);
    const bool at_fault = part.rank == 1 && operation.count == 1024;
    if (step == Step::Go && at_fault) cause(fault);
    if (step == Step::Go && fault == "linger" && operation.count == 1024) {
      while (access("dying", F_OK) != 0) usleep(1000);
      throw Failure("a peer has gone");
    }
    if (step == Step::Go)
      return part.background ? std::nullopt
                             : std::optional(encode(100.0 + 10 * part.rank + (operation.in_place ? 20 : 0)));
    if (step == Step::Stop) return encode(std::int64_t{3} + part.rank);
    if (step == Step::Drain) {
      if (decode<std::int64_t>(request) != 2 + part.ranks) throw Failure("NCCL would wait for ever");
      return encode(Progress{3, 1500});
    }
    if (step == Step::Check) return encode(std::int64_t{at_fault && fault == "wrong" ? 7 : 0});
    if (step != Step::Collect) return "";
    const Burst burst{part.rank, (part.rank + 1) % part.ranks, 0, operation.count, 2};
    return encode(Observation{true, variables.contains("NCCL_ALGO") ? "tree" : "ring", "simple", 2, {burst}});
  });
}

}  // namespace
}  // namespace fabsim::hwrun

int main() { return fabsim::hwrun::pretend(); }
