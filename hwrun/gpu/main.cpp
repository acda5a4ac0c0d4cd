// hwrun-gpu: the worker that hwrun starts for everything that needs CUDA, so that hwrun itself runs without.
#include <sched.h>

#include <cstdio>

#include "hwrun/gpu/communicator.hpp"
#include "hwrun/gpu/profiler.hpp"
#include "hwrun/protocol.hpp"
#include "hwrun/system/process.hpp"

namespace fabsim::hwrun {
namespace {

class CollectiveWorker {
 public:
  std::optional<std::string> handle(Step step, std::string_view request, const Channel& channel) {
    if (step == Step::Open) {
      part_ = decode<CollectivePart>(request);
      return encode(communicator_.emplace(part_).report());
    }
    Communicator& communicator = communicator_.value();
    if (step == Step::Join) {
      communicator.join(request);
      return encode(environment("NCCL_"));  // NCCL has added those of nccl.conf
    }
    if (step == Step::WarmUp || step == Step::Arm) {
      operation_ = decode<Operation>(request);
      run(0, step == Step::Arm ? 1 : operation_.iterations);
    }
    if (step == Step::Go && part_.background) {
      repeat(channel);
      return std::nullopt;
    }
    if (step == Step::Go) return encode(run(0, operation_.iterations) / operation_.iterations);
    if (step == Step::Stop) return encode(queued_);
    if (step == Step::Drain) {
      run(queued_, decode<std::int64_t>(request));
      return encode(progress_);
    }
    if (step == Step::Check) return encode(runChecked(decode<Operation>(request)));
    if (step == Step::Collect) return encode(profiler::collect());
    if (step == Step::Quit) communicator.leave();
    return "";
  }

 private:
  // Queues iterations back to back and waits once, by the host's clock, as nccl-tests does.
  double run(std::int64_t first, std::int64_t end) {
    const double start = nowUs();
    for (std::int64_t iteration = first; iteration < end; ++iteration)
      communicator_->queue(operation_, iteration);
    communicator_->wait();
    return nowUs() - start;
  }

  std::int64_t runChecked(const Operation& operation) {
    if (operation.compares) communicator_->prepare(operation);
    if (!operation.in_place) profiler::watch(operation.traces);
    communicator_->queue(operation, 0);
    profiler::stopWatching();
    communicator_->wait();
    return operation.compares ? communicator_->countWrong(operation) : 0;
  }

  // Until told to stop. A few operations stay queued: enough to leave no gap, and few enough to end soon.
  void repeat(const Channel& channel) {
    const double start = nowUs() + part_.start_us;
    for (cudaEvent_t& event : events_) {
      if (event == nullptr)
        check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    }
    queued_ = 0;
    progress_ = {};
    for (; !channel.ready(); sched_yield()) {
      if (nowUs() < start) continue;
      if (queued_ - progress_.finished < std::ssize(events_)) {
        communicator_->queue(operation_, queued_);
        check(cudaEventRecord(events_[queued_++ % events_.size()], communicator_->stream()),
              "record an event");
      }
      const cudaError_t oldest = cudaEventQuery(events_[progress_.finished % events_.size()]);
      if (oldest == cudaErrorNotReady) {
        communicator_->checkHealth();
      } else {
        check(oldest, "finish the operation");
        progress_ = {progress_.finished + 1, nowUs() - start};
      }
    }
  }

  CollectivePart part_;
  std::optional<Communicator> communicator_;
  Operation operation_;
  std::array<cudaEvent_t, 4> events_{};
  std::int64_t queued_ = 0;
  Progress progress_;
};

}  // namespace
}  // namespace fabsim::hwrun

int main(int argc, char** argv) {
  using namespace fabsim::hwrun;
  const std::string_view role = argc == 2 ? argv[1] : "";
  if (role == kCollectiveRole) {
    CollectiveWorker worker;
    return serve(std::bind_front(&CollectiveWorker::handle, &worker));
  }
  if (role == kFlowsRole) {
    return serveFlows([](int gpu, std::size_t bytes) {
      selectGpu(gpu, false);
      // One process serves all of a host's flows, so a lone visible GPU is no launcher's choice for this one.
      int selected = 0;
      check(cudaGetDevice(&selected), "name the GPU");
      if (selected != gpu) throw Failure("a flow needs GPU " + std::to_string(gpu) + ", and one is visible");
      return allocateOnGpu(bytes);
    });
  }
  std::fputs("hwrun-gpu is started by hwrun; see `hwrun --help`\n", stderr);
  return 2;
}
