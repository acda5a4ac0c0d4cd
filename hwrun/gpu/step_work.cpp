#include <algorithm>
#include <deque>

#include "hwrun/gpu/delay.hpp"
#include "hwrun/gpu/profiler.hpp"
#include "hwrun/gpu/work.hpp"

namespace fabsim::hwrun {
namespace {

class StepWork final : public GpuWork {
 public:
  explicit StepWork(StepPart part)
      : GpuWork(part.use),
        part_(std::move(part)),
        buffer_(static_cast<char*>(allocateOnGpu(part_.buffer_bytes))),
        events_(createEvents(part_.launches.size())),
        pending_(part_.streams) {
    for (const StepPart::Group& group : part_.groups) addCommunicator(group.rank, group.ranks);
    for (auto index = std::ssize(part_.groups); index < part_.streams; ++index) addStream();
    check(cudaMemset(buffer_, 0, part_.buffer_bytes), "write the input");
    check(cudaDeviceSynchronize(), "write the input");
  }

  // A call's first use connects ranks and loads kernels, which can wait for whatever else the GPU is running.
  void connect() override {
    for (std::size_t group = 0; group < part_.groups.size(); ++group) {
      for (const PlacedCall& call : part_.groups[group].calls) {
        queueCall(group, call);
        wait();
      }
    }
  }

  std::int64_t runChecked(const Operation& operation) override {
    watched_ = operation.traces;
    run(0, length());
    profiler::stopWatching();
    watched_ = false;
    return 0;
  }

  std::int64_t length() const override { return part_.length; }

  void queue(std::int64_t position) override {
    if (position % length() == 0) beginStep();
    const Launch* launch = dueAt(position);
    if (launch == nullptr) return;
    cudaStream_t own = stream(launch->stream);
    for (const int earlier : launch->after)
      check(cudaStreamWaitEvent(own, events_[earlier], 0), "wait for an event");
    if (launch->stream < std::ssize(part_.groups)) {
      if (watched_) profiler::watchNextCall();
      queueCall(launch->stream, part_.groups[launch->stream].calls[launch->call]);
    } else if (launch->compute > Time()) {
      delay_.queue(launch->compute, own);
    }
    check(cudaEventRecord(events_[next_], own), "record an event");
    pending_[launch->stream].push_back(events_[next_++]);
  }

  bool hasRoomFor(std::int64_t position) override {
    // A rank with nothing to do would race through steps that the others then have to make up.
    if (position % length() == 0) return !part_.launches.empty() && idle();
    const Launch* launch = dueAt(position);
    if (launch == nullptr) return true;
    std::deque<cudaEvent_t>& pending = pending_[launch->stream];
    while (pending.size() >= kMostPending && hasFinished(cudaEventQuery(pending.front())))
      pending.pop_front();
    return pending.size() < kMostPending;
  }

  std::int64_t finishedIterations(std::int64_t queued) override {
    return queued / length() - (queued % length() == 0 && !idle() ? 1 : 0);
  }

 private:
  static constexpr std::size_t kMostPending = 32;  // on one stream

  // A rank finishes one step before it begins the next.
  void beginStep() {
    wait();
    next_ = 0;
    for (std::deque<cudaEvent_t>& pending : pending_) pending.clear();
  }

  // Null if the position is another role's.
  const Launch* dueAt(std::int64_t position) const {
    const bool due = next_ < part_.launches.size() && part_.launches[next_].position == position % length();
    return due ? &part_.launches[next_] : nullptr;
  }

  void queueCall(std::size_t group, const PlacedCall& placed) {
    communicators()[group].queue(placed.call, {buffer_ + placed.send_at, buffer_ + placed.receive_at});
  }

  StepPart part_;
  Delay delay_;
  char* buffer_;                     // of all calls, even those that run at once: nothing reads the results
  std::vector<cudaEvent_t> events_;  // by launch
  std::vector<std::deque<cudaEvent_t>> pending_;  // by stream: those not yet seen to have happened
  std::size_t next_ = 0;
  bool watched_ = false;
};

}  // namespace

std::unique_ptr<GpuWork> openStep(StepPart part) { return std::make_unique<StepWork>(std::move(part)); }

}  // namespace fabsim::hwrun
