#include <algorithm>

#include "scenarios/import/traces/rank_step.hpp"

namespace fabsim::traces {
namespace {

// Keeps a wait only if it is for a later op than any that its stream has waited for on that other stream.
void dropImpliedWaits(std::vector<Op>& ops) {
  std::map<std::pair<int, int>, int> awaited;
  for (Op& op : ops) {
    std::ranges::sort(op.after, std::greater());
    std::vector<int> kept;
    for (const int earlier : op.after) {
      int& latest = awaited.try_emplace({op.stream, ops[earlier].stream}, -1).first->second;
      if (ops[earlier].stream == op.stream || earlier <= latest) continue;
      latest = earlier;
      kept.push_back(earlier);
    }
    op.after = std::move(kept);
  }
}

std::vector<bool> awaitedOps(const std::vector<Op>& ops) {
  std::vector<bool> awaited(ops.size());
  for (const Op& op : ops) {
    for (const int earlier : op.after) awaited[earlier] = true;
  }
  return awaited;
}

// Each kernel waits for its launch. While the CPU does not block, only two launches can decide when a run of
// kernels ends: the first, and the one that is latest compared with the work before it.
void dropHarmlessLaunches(std::vector<Op>& ops) {
  struct Run {
    int last = -1, latest = -1;
    int blocks = -1;  // of the CPU, before its launches
    Time busy{}, lateness{};
  };
  const std::vector<bool> awaited = awaitedOps(ops);
  std::vector<std::pair<int, Time>> cpu(ops.size());  // its blocks and work so far
  std::pair<int, Time> so_far;
  std::map<int, Run> runs;
  for (int i = 0; i < std::ssize(ops); ++i) {
    Op& op = ops[i];
    if (op.stream == Op::kCpu) {
      cpu[i] = so_far = {so_far.first + (op.after.empty() ? 0 : 1), so_far.second + op.duration};
      continue;
    }
    const auto launch =
        std::ranges::find(op.after, Op::kCpu, [&](int earlier) { return ops[earlier].stream; });
    const bool launched = launch != op.after.end();
    const auto [blocks, at] = launched ? cpu[*launch] : std::pair(-1, Time());
    Run& run = runs[op.stream];
    const bool continues = run.last >= 0 && !awaited[run.last] && ops[run.last].calls + op.calls == 0 &&
                           op.after.size() == (launched ? 1U : 0U) && (!launched || blocks == run.blocks);
    if (!continues) {
      run = {.blocks = blocks, .lateness = at};
    } else if (launched && at - run.busy > run.lateness) {
      if (run.latest >= 0) ops[run.latest].after.clear();
      run.latest = i;
      run.lateness = at - run.busy;
    } else {
      op.after.clear();
    }
    run.last = i;
    run.busy += op.duration;
  }
}

}  // namespace

std::vector<StepTask> mergeOps(std::vector<Op> ops) {
  dropImpliedWaits(ops);
  dropHarmlessLaunches(ops);
  const std::vector<bool> awaited = awaitedOps(ops);
  std::vector<StepTask> tasks;
  std::vector<int> task_of(ops.size());  // the first, of a batch
  std::map<int, int> last_on;
  Numbering<int> streams;
  for (int i = 0; i < std::ssize(ops); ++i) {
    Op& op = ops[i];
    const int previous = std::exchange(last_on.try_emplace(op.stream, -1).first->second, i);
    const bool computes_on = previous >= 0 && ops[previous].calls + op.calls == 0;
    if (computes_on && !awaited[previous] && op.after.empty()) {
      task_of[i] = task_of[previous];
      tasks[task_of[i]].compute += op.duration;
      continue;
    }
    // Calls go to their communicators' streams, so the order of the recorded one must be spelt out.
    if (previous >= 0 && !computes_on) op.after.push_back(previous);
    std::vector<int> after;
    for (const int earlier : op.after) {
      for (int part = 0; part < std::max(ops[earlier].calls, 1); ++part)
        after.push_back(task_of[earlier] + part);
    }
    task_of[i] = static_cast<int>(tasks.size());
    for (int part = 0; part < op.calls; ++part)
      tasks.push_back(
          {.communicator = 0, .call = op.first_call + part, .label = RankStep::kCall, .after = after});
    if (op.calls > 0) continue;
    tasks.push_back({.stream = streams(op.stream),
                     .compute = op.duration,
                     .label = op.stream == Op::kCpu ? RankStep::kCpuWork : RankStep::kKernels,
                     .after = std::move(after)});
  }
  return tasks;
}

}  // namespace fabsim::traces
