#include <algorithm>
#include <boost/range/adaptor/reversed.hpp>
#include <limits>
#include <span>

#include "scenarios/import/traces/profile.hpp"

namespace fabsim::traces {
namespace {

// In microseconds, and all assumed.
constexpr double kClockError = 2;    // older traces round to whole microseconds
constexpr double kHeldUp = 10;       // a kernel that starts later than this has waited for something
constexpr double kLongestGap = 200;  // between kernels, that is taken as the GPU's own overhead
constexpr double kBlocked = 50;      // a call of CUDA that takes longer may have waited for the GPU

bool isWithin(const std::vector<Profile::Announcement>& all, double time) {
  const auto next = std::ranges::upper_bound(all, time, {}, &Profile::Announcement::start);
  return next != all.begin() && time <= std::prev(next)->end;
}

// Goes through the CPU's calls of CUDA in order, and works out what each kernel and the CPU waited for.
// All threads count as one, since PyTorch's take turns.
class OpTracer {
 public:
  OpTracer(const Profile& profile, Recording& recording)
      : profile_(profile), recording_(recording), streams_(profile.streams) {}

  void trace() {
    const std::vector<Launch> launches = launchesOf();
    if (launches.empty()) refuse(recording_.file, "has no calls of CUDA that launch its kernels");
    now_ = launches.front().call->start;
    for (const Launch& launch : launches) {
      const Profile::ApiCall& call = *launch.call;
      markSteps(call.start);
      if (call.kind == Kind::StreamWait) addStreamWait(call);
      const bool slow = call.end - call.start > kBlocked;
      const int first = static_cast<int>(recording_.ops.size());
      for (const Profile::Kernel& kernel : launch.kernels) {
        addCpuWork(slow ? call.start : std::min(call.end, kernel.start));
        addKernel(kernel, call.start, launch.more_waits);
      }
      if (slow || call.kind > Kind::StreamWait) addBlock(call, first);
    }
    markSteps(std::numeric_limits<double>::infinity());
    if (!guessed_) return;
    recording_.findings.push_back({"trace-waits", Severity::Info, "",
                                   "The trace does not say which calls each stream waited for, so that is "
                                   "inferred from the order and times "
                                   "of its events.",
                                   "Record with enable_cuda_sync_events, if you will simulate a much slower "
                                   "network than the recorded one."});
  }

 private:
  using Kind = Profile::ApiCall::Kind;

  struct Launch {
    const Profile::ApiCall* call;
    std::span<const Profile::Kernel> kernels;
    bool more_waits = false;  // between this and the next call of NCCL
  };

  struct Stream {
    std::vector<int> ops, calls;
    bool computes = false;

    // By correlation: its own ops, and those of other streams that the trace says it waited for.
    std::vector<std::pair<std::int64_t, int>> covered;
    bool told = false;  // of a wait, since its last op
    std::map<int, std::size_t>
        awaited;  // by stream: how many of that one's calls it is taken to have waited for
  };

  // A kernel whose launch was not traced goes with the call before it.
  std::vector<Launch> launchesOf() const {
    const auto& calls = profile_.api_calls;
    const auto from = [&](std::size_t call) {
      if (call == calls.size()) return profile_.kernels.end();
      return std::ranges::lower_bound(profile_.kernels, calls[call].correlation, {},
                                      &Profile::Kernel::correlation);
    };
    std::vector<Launch> launches;
    launches.reserve(calls.size());
    std::set<int> launching;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const Launch& launch = launches.emplace_back(Launch{&calls[i], {from(i), from(i + 1)}});
      if (!launch.kernels.empty() && launch.kernels.front().correlation == calls[i].correlation)
        launching.insert(calls[i].thread);
    }
    std::erase_if(launches, [&](const Launch& launch) {
      return launch.kernels.empty() && !launching.contains(launch.call->thread);
    });
    bool more = false;
    for (Launch& launch : boost::adaptors::reverse(launches)) {
      if (std::ranges::any_of(launch.kernels, &Profile::Kernel::nccl)) more = false;
      launch.more_waits = more;
      more = more || (launch.call->kind == Kind::StreamWait && !withinCall(launch.call->start));
    }
    return launches;
  }

  // Waits within a call only tie NCCL's streams to the caller's.
  bool withinCall(double time) const { return isWithin(profile_.announcements, time); }

  void markSteps(double time) {
    while (marks_ < 2 * profile_.steps.size()) {
      const std::size_t index = marks_ / 2;
      const Profile::Step& step = profile_.steps[index];
      const bool begins = marks_ % 2 == 0, last = index + 1 == profile_.steps.size();
      const double mark = begins ? step.start : last ? step.end : profile_.steps[index + 1].start;
      if (mark > time) return;
      if (recording_.ops.empty()) now_ = mark;
      addCpuWork(mark);
      const int here = static_cast<int>(recording_.ops.size());
      if (begins) {
        recording_.steps.push_back(
            {step.number, here, here, step.end - step.start, fromMicroseconds(busy_until_ - mark)});
      } else {
        recording_.steps.back().end = here;
      }
      ++marks_;
    }
  }

  int add(Op op, double end) {
    recording_.ops.push_back(std::move(op));
    ends_.push_back(end);
    return static_cast<int>(ends_.size()) - 1;
  }

  void addCpuWork(double until, std::vector<int> after = {}) {
    const double from = std::exchange(now_, std::max(now_, until));
    add({.duration = fromMicroseconds(now_ - from), .after = std::move(after)}, now_);
  }

  // How many of these ops of one stream had ended.
  std::size_t endedBy(const std::vector<int>& ops, double time) const {
    return std::ranges::partition_point(ops, [&](int op) { return ends_[op] <= time + kClockError; }) -
           ops.begin();
  }

  std::optional<int> lastToEndBy(double time) const {
    std::optional<int> last;
    for (const Stream& stream : streams_) {
      const std::size_t ended = endedBy(stream.ops, time);
      if (ended > 0 && (!last || ends_[stream.ops[ended - 1]] > ends_[*last])) last = stream.ops[ended - 1];
    }
    return last;
  }

  // The caller's stream is taken to be the one last used for computing, of those that were idle by then.
  std::optional<int> callersLastOp(double time) const {
    std::optional<int> last;
    for (const Stream& stream : streams_) {
      if (stream.computes && ends_[stream.ops.back()] <= time + kClockError)
        last = std::max(last.value_or(0), stream.ops.back());
    }
    return last;
  }

  // The stream's last op before that call of CUDA, and what it had waited for since.
  std::vector<int> coveredBy(int stream, std::int64_t before) const {
    const auto& covered = streams_[stream].covered;
    std::vector<int> ops;
    for (auto entry = std::ranges::lower_bound(covered, std::pair(before, 0)); entry != covered.begin();) {
      const int op = (--entry)->second;
      if (std::ranges::find(ops, op) == ops.end()) ops.push_back(op);
      if (recording_.ops[op].stream == stream) break;
    }
    return ops;
  }

  void addStreamWait(const Profile::ApiCall& call) {
    const auto wait = profile_.waits.find(call.correlation);
    if (wait == profile_.waits.end()) {
      open_waits_ += withinCall(call.start) ? 0 : 1;
      callers_waits_ += isWithin(profile_.work_waits, call.start) ? 1 : 0;
      return;
    }
    Stream& stream = streams_[wait->second.stream];
    for (const int op : coveredBy(wait->second.source, wait->second.before)) {
      if (recording_.ops[op].stream == wait->second.stream) continue;
      stream.covered.emplace_back(call.correlation, op);
      stream.told = true;
    }
  }

  // Each wait that names no event is for one call that had ended: one of the stream that was called last. If
  // more waits follow it is the earliest, as for DDP's buckets, and otherwise the latest.
  void matchOpenWaits(int waiter, double time, bool more_waits, std::vector<int>& after) {
    std::map<int, std::size_t>& awaited = streams_[waiter].awaited;
    for (int wait = 0; wait < open_waits_; ++wait) {
      int latest = -1;
      for (int i = 0; i < std::ssize(streams_); ++i) {
        const std::size_t ended = i == waiter ? 0 : endedBy(streams_[i].calls, time);
        if (ended > 0 && ended > awaited[i]) latest = std::max(latest, streams_[i].calls[ended - 1]);
      }
      if (latest < 0) return;
      const int source = recording_.ops[latest].stream;
      const std::vector<int>& calls = streams_[source].calls;
      awaited[source] = more_waits ? awaited[source] + 1 : endedBy(calls, time);
      after.push_back(calls[awaited[source] - 1]);
      guessed_ = true;
    }
  }

  // A kernel of NCCL runs the calls announced since the last. A large call may take several kernels.
  void takeCalls(double launch, Op& op) {
    op.first_call = static_cast<int>(recording_.calls.size());
    const auto& all = profile_.announcements;
    for (; announced_ < all.size() && all[announced_].start <= launch; ++announced_)
      recording_.calls.push_back(all[announced_].call);
    if (op.first_call == std::ssize(recording_.calls) && !withinCall(launch)) {
      recording_.calls.push_back(
          {.group = recording_.groupNamed(""),
           .gap = "no record describes; record with ProfilerActivity.CPU and without CUDA "
                  "graphs, and call NCCL through torch.distributed"});
    }
    op.calls = static_cast<int>(recording_.calls.size()) - op.first_call;
  }

  void addKernel(const Profile::Kernel& kernel, double launch, bool more_waits) {
    Stream& stream = streams_[kernel.stream];
    Op op{.stream = kernel.stream, .after = coveredBy(kernel.stream, kernel.correlation + 1)};
    if (kernel.nccl) takeCalls(launch, op);
    const auto caller = kernel.nccl && !stream.told ? callersLastOp(kernel.start) : std::nullopt;
    if (caller) op.after.push_back(*caller);
    matchOpenWaits(kernel.stream, kernel.start, more_waits, op.after);
    if (!kernel.nccl) callers_waits_ = 0;
    open_waits_ = callers_waits_;
    double ready = now_;
    for (const int earlier : op.after) ready = std::max(ready, ends_[earlier]);
    if (const auto last = kernel.start - ready > kHeldUp ? lastToEndBy(kernel.start) : std::nullopt;
        last && ends_[*last] - ready >= kernel.start - ends_[*last]) {
      op.after.push_back(*last);
      ready = ends_[*last];
    }
    // Kernels of one stream overlap a little where they are launched as dependents.
    const double from = ready > now_ ? std::max(ready, kernel.start - kLongestGap) : kernel.start;
    if (!kernel.nccl) op.duration = fromMicroseconds(kernel.end - from);
    op.after.push_back(static_cast<int>(ends_.size()) - 1);
    addToStream(std::move(op), kernel);
  }

  void addToStream(Op op, const Profile::Kernel& kernel) {
    Stream& stream = streams_[kernel.stream];
    const int index =
        add(std::move(op), std::max(kernel.end, stream.ops.empty() ? 0 : ends_[stream.ops.back()]));
    stream.ops.push_back(index);
    if (kernel.nccl) stream.calls.push_back(index);
    stream.computes = stream.computes || !kernel.nccl;
    stream.covered.emplace_back(kernel.correlation, index);
    stream.told = false;
    busy_until_ = std::max(busy_until_, kernel.end);
  }

  // The CPU's time is left out up to the last op that ended during the call. It depends on that op unless it
  // only waited for room in a full queue. Ops from `own` on are this call's.
  void addBlock(const Profile::ApiCall& call, int own) {
    std::vector<int> after;
    if (call.kind == Kind::DeviceSync) {
      for (const Stream& stream : streams_) {
        if (const std::size_t ended = endedBy(stream.ops, call.end); ended > 0)
          after.push_back(stream.ops[ended - 1]);
      }
    } else if (const auto wait = profile_.waits.find(call.correlation);
               wait != profile_.waits.end() && wait->second.stream == Op::kCpu) {
      after = coveredBy(wait->second.source, wait->second.before);
    } else if (const auto caller = call.kind == Kind::StreamSync ? callersLastOp(call.end) : std::nullopt) {
      after.push_back(*caller);
      matchOpenWaits(recording_.ops[*caller].stream, call.end, /*more_waits=*/false, after);
      open_waits_ = 0;
    }
    addCpuWork(call.start);
    if (const auto last = lastToEndBy(call.end); last && ends_[*last] > call.start) {
      if (call.kind > Kind::StreamWait || *last >= own) after.push_back(*last);
      now_ = std::max(now_, ends_[*last]);
    }
    if (!after.empty()) addCpuWork(now_, std::move(after));
  }

  const Profile& profile_;
  Recording& recording_;
  std::vector<Stream> streams_;
  std::vector<double> ends_;  // by op, as recorded
  double now_ = 0;            // on the CPU
  double busy_until_ = 0;
  std::size_t marks_ = 0, announced_ = 0;  // each step has two marks
  int open_waits_ = 0;                     // since the last kernel
  int callers_waits_ = 0;  // those that hold up the next computing, even if a call comes first
  bool guessed_ = false;
};

}  // namespace

void traceOps(const Profile& profile, Recording& recording) { OpTracer(profile, recording).trace(); }

}  // namespace fabsim::traces
