#include "hwrun/run/step_plan.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "hwrun/gpu/nccl_call.hpp"
#include "hwrun/gpu/pattern.hpp"
#include "scenarios/nccl_tests.hpp"
#include "scenarios/step_calls.hpp"

namespace fabsim::hwrun {
namespace {

// Some computing of one role, or a call with all the roles that make it.
struct TaskNode {
  Time duration{}, start{};
  std::vector<std::size_t> followers{};
  int awaited = 0;
  std::int64_t position = 0;
};

struct TaskGraph {
  std::vector<TaskNode> nodes;
  std::vector<std::vector<std::size_t>> node_of;  // by role and task
};

// Negative for a communicator's.
int streamOf(const StepTask& task) { return task.computes() ? task.stream : ~task.communicator; }

TaskGraph graphOf(const TrainingStep& step) {
  TaskGraph graph;
  std::vector<std::vector<std::size_t>> calls(step.communicators.size());
  for (const Role& role : step.roles) {
    double slowdown = 0;
    for (const int rank : role.ranks) slowdown = std::max(slowdown, step.slowdownOf(rank));
    std::vector<std::size_t>& own = graph.node_of.emplace_back();
    std::vector<std::size_t> turns(calls.size());
    std::map<int, std::size_t> last;  // by stream
    for (const StepTask& task : role.tasks) {
      std::size_t node = graph.nodes.size();
      if (!task.computes()) {
        std::vector<std::size_t>& known = calls[task.communicator];
        if (turns[task.communicator] == known.size()) known.push_back(node);
        node = known[turns[task.communicator]++];
      }
      if (node == graph.nodes.size()) graph.nodes.push_back({scaledBy(task.compute, slowdown)});
      const auto follow = [&](std::size_t earlier) {
        graph.nodes[earlier].followers.push_back(node);
        ++graph.nodes[node].awaited;
      };
      for (const int earlier : task.after) follow(own[earlier]);
      if (last.contains(streamOf(task))) follow(last[streamOf(task)]);
      last[streamOf(task)] = node;
      own.push_back(node);
    }
  }
  return graph;
}

std::int64_t totalOf(const std::vector<Transfer>& transfers) {
  return std::transform_reduce(transfers.begin(), transfers.end(), std::int64_t{0}, std::plus(),
                               [](const Transfer& transfer) { return transfer.count; });
}

// Collectives run in place, as in PyTorch and Megatron. What is received from peers follows what is sent.
void addCall(StepPart& part, const StepCall& call) {
  StepPart::Group& group = part.groups.back();
  const std::int64_t element = sizeOf(call.type).count();
  const std::int64_t count =
      std::max<std::int64_t>(1, call.size.count() / element / (hasBlocks(call.collective) ? group.ranks : 1));
  const NcclCall made = ncclCallOf(call, count, group.rank, group.ranks);
  Layout layout = layoutOf({.collective = call.collective, .rank = group.rank, .ranks = group.ranks}, count);
  if (isMadeOfTransfers(call.collective)) {
    const std::int64_t sent = totalOf(made.sends);
    layout = {sent, totalOf(made.receives), 0, kBufferAlignment * divideRoundingUp(sent, kBufferAlignment)};
  }
  group.calls.push_back({made, layout.send_offset * element, layout.receive_offset * element});
  part.buffer_bytes = std::max({part.buffer_bytes, (layout.send_offset + layout.sent) * element,
                                (layout.receive_offset + layout.received) * element});
}

}  // namespace

StepPlan::StepPlan(const TrainingStep& step) : step_(step) {
  TaskGraph graph = graphOf(step);
  using Ready = std::pair<Time, std::size_t>;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    if (graph.nodes[node].awaited == 0) ready.emplace(Time(), node);
  }
  while (!ready.empty()) {
    TaskNode& node = graph.nodes[ready.top().second];
    ready.pop();
    node.position = length_++;
    const Time end = node.start + node.duration;
    end_ = std::max(end_, end);
    for (const std::size_t index : node.followers) {
      TaskNode& follower = graph.nodes[index];
      follower.start = std::max(follower.start, end);
      if (--follower.awaited == 0) ready.emplace(follower.start, index);
    }
  }
  can_finish_ = length_ == std::ssize(graph.nodes);
  for (const std::vector<std::size_t>& nodes : graph.node_of) {
    std::vector<std::int64_t>& positions = positions_.emplace_back();
    for (const std::size_t node : nodes) positions.push_back(graph.nodes[node].position);
  }
}

StepPart StepPlan::partOf(int rank, const GpuUse& use) const {
  StepPart part{.use = use, .length = std::max<std::int64_t>(length_, 1)};
  std::map<int, int> streams;
  for (int index = 0; index < std::ssize(step_.communicators); ++index) {
    const std::vector<int>* group = groupOf(step_.communicators[index], rank);
    if (group == nullptr) continue;
    streams[~index] = part.streams++;
    part.groups.push_back({static_cast<int>(std::ranges::lower_bound(*group, rank) - group->begin()),
                           static_cast<int>(group->size())});
    for (const StepCall& call : step_.communicators[index].calls) addCall(part, call);
  }

  const Role& role = roleOf(step_, rank);
  const std::vector<std::int64_t>& positions = positions_[&role - step_.roles.data()];
  std::vector<int> order(role.tasks.size()), launch_of(role.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int task) { return positions[task]; });
  for (const int index : order) {
    const StepTask& task = role.tasks[index];
    const auto [stream, is_new] = streams.try_emplace(streamOf(task), part.streams);
    part.streams += is_new ? 1 : 0;
    launch_of[index] = static_cast<int>(part.launches.size());
    Launch launch{positions[index], stream->second, task.call,
                  scaledBy(task.compute, step_.slowdownOf(rank))};
    for (const int earlier : task.after) {
      if (streamOf(role.tasks[earlier]) != streamOf(task)) launch.after.push_back(launch_of[earlier]);
    }
    part.launches.push_back(std::move(launch));
  }
  return part;
}

}  // namespace fabsim::hwrun
