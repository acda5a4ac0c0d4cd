#include "scenarios/import/traces/rank_step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "scenarios/format/text.hpp"

namespace fabsim::traces {
namespace {

std::span<const Op> opsIn(const Recording& recording, const StepSpan& step) {
  return std::span(recording.ops).subspan(step.first, step.end - step.first);
}

// Of the steps whose calls are the commonest, the one of median length. Start-up steps and those that also
// evaluate or log make other calls.
StepSpan commonestStep(const Recording& recording) {
  std::map<std::vector<std::pair<Collective, int>>, std::vector<StepSpan>> alike;
  const std::vector<StepSpan>* commonest = nullptr;
  for (const StepSpan& step : recording.steps) {
    std::vector<std::pair<Collective, int>> calls;
    for (const Op& op : opsIn(recording, step)) {
      for (const RecordedCall& call : std::span(recording.calls).subspan(op.first_call, op.calls))
        calls.emplace_back(call.collective, call.group);
    }
    if (calls.empty()) continue;
    std::vector<StepSpan>& steps = alike[calls];
    steps.push_back(step);
    if (commonest == nullptr || steps.size() >= commonest->size()) commonest = &steps;
  }
  if (commonest == nullptr) refuse(recording.file, "has no step that calls NCCL");
  std::vector<StepSpan> steps = *commonest;
  std::ranges::stable_sort(steps, {}, &StepSpan::length);
  return steps[(steps.size() - 1) / 2];
}

StepSpan chosenStep(const Recording& recording, const Wanted& wanted) {
  if (!wanted.step) return commonestStep(recording);
  const auto step = std::ranges::find(recording.steps, *wanted.step, &StepSpan::number);
  if (step == recording.steps.end())
    refuse(recording.file,
           fmt::format("lacks step {}, which the first file has; give files of one recording", *wanted.step));
  return *step;
}

// What the CPU did while the GPU finished the step before goes to the end, where it overlaps the same work.
std::vector<Op> cutOut(const Recording& recording, const StepSpan& step) {
  constexpr double kMostSeconds = 3600;
  const std::span<const Op> part = opsIn(recording, step);
  std::vector<Op> ops(part.begin(), part.end());
  Time moved;
  double seconds = 0;
  bool blocked = false;
  for (Op& op : ops) {
    seconds += toMicroseconds(op.duration) / 1e6;
    blocked = blocked || (op.stream == Op::kCpu && !op.after.empty());
    if (op.stream == Op::kCpu && !blocked) {
      const Time early = std::min(op.duration, step.lead - moved);
      op.duration -= early;
      moved += early;
    }
    std::erase_if(op.after, [&](int earlier) { return earlier < step.first; });
    for (int& earlier : op.after) earlier -= step.first;
  }
  if (seconds > kMostSeconds) refuse(recording.file, "has a step that computes for over an hour");
  if (moved > Time()) ops.push_back({.duration = moved});
  return ops;
}

// PyTorch names its default group "0". Calls without a group's name are taken to be on it only if they have
// one stream, since each group has its own.
void resolveGroups(Recording& recording, const std::vector<Op>& ops, int world) {
  std::set<int> unnamed_streams, used;
  for (const Op& op : ops) {
    for (const RecordedCall& call : std::span(recording.calls).subspan(op.first_call, op.calls)) {
      if (call.gap != nullptr) refuse(recording.file, fmt::format("has a call of NCCL that {}", call.gap));
      used.insert(call.group);
      if (recording.groups[call.group].name.empty() && !call.peer) unnamed_streams.insert(op.stream);
    }
  }
  for (const int index : used) {
    Group& group = recording.groups[index];
    if (group.ranks.empty()) {
      const bool alone = unnamed_streams.empty() || (unnamed_streams.size() == 1 && used.size() == 1);
      if (!group.holds_all && group.name != "0" && !(group.name.empty() && alone)) {
        refuse(recording.file,
               "calls NCCL on several process groups, or a small one, without saying which ranks they hold; "
               "record with a recent PyTorch");
      }
      if (!group.holds_all && group.description.empty()) group.description = "default_pg";
      group.ranks.resize(world);
      std::iota(group.ranks.begin(), group.ranks.end(), 0);
    }
    const std::set<int> ranks(group.ranks.begin(), group.ranks.end());
    if (ranks.size() != group.ranks.size() || !ranks.contains(recording.rank)) {
      refuse(recording.file,
             fmt::format("is taken to be rank {}'s, but its process group '{}' does not hold that rank once",
                         recording.rank, input::excerpt(group.name)));
    }
    if (*ranks.rbegin() >= world) {
      refuse(recording.file, fmt::format("has a process group with rank {}, but the job has {} GPUs",
                                         *ranks.rbegin(), world));
    }
  }
}

// Absent if it stays on the GPU.
std::optional<RecordedCall> completed(RecordedCall call, const Recording& recording, int world) {
  const std::vector<int>& ranks = recording.groups[call.group].ranks;
  if (!call.peer && call.peer_within_group && *call.peer_within_group < std::ssize(ranks))
    call.peer = ranks[*call.peer_within_group];
  if (call.collective == Collective::SendRecv && call.peer.value_or(world) >= world)
    refuse(recording.file,
           "has a send or receive that names no peer among the job's ranks; recent versions of PyTorch's "
           "profiler record peers");
  if (call.root >= std::ssize(ranks)) call.root = 0;
  return ranks.size() < 2 || call.peer == recording.rank ? std::nullopt : std::optional(call);
}

Time instantLengthOf(const std::vector<StepTask>& tasks, bool with_cpu) {
  std::vector<Time> ends;
  ends.reserve(tasks.size());
  std::map<int, Time> streams;
  Time length;
  for (const StepTask& task : tasks) {
    Time start = task.computes() ? streams[task.stream] : Time();
    for (const int earlier : task.after) start = std::max(start, ends[earlier]);
    ends.push_back(start + (with_cpu || task.label != RankStep::kCpuWork ? task.compute : Time()));
    if (task.computes()) streams[task.stream] = ends.back();
    length = std::max(length, ends.back());
  }
  return length;
}

}  // namespace

RankStep steadyStepOf(Recording recording, const Wanted& wanted) {
  const StepSpan span = chosenStep(recording, wanted);
  std::vector<Op> ops = cutOut(recording, span);
  RankStep step{recording.file, recording.rank, span.number};
  resolveGroups(recording, ops, wanted.world);
  for (Op& op : ops) {
    const int first = static_cast<int>(step.calls.size());
    for (const RecordedCall& call : std::span(recording.calls).subspan(op.first_call, op.calls)) {
      if (const auto whole = completed(call, recording, wanted.world)) step.calls.push_back(*whole);
    }
    op.first_call = first;
    op.calls = static_cast<int>(step.calls.size()) - first;
  }
  step.groups = std::move(recording.groups);
  step.tasks = mergeOps(std::move(ops));
  step.length = instantLengthOf(step.tasks, /*with_cpu=*/true);
  step.without_cpu = instantLengthOf(step.tasks, /*with_cpu=*/false);
  return step;
}

}  // namespace fabsim::traces
