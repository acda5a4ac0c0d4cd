#include "models/nccl/schedule.hpp"

#include <algorithm>
#include <tuple>

namespace fabsim::nccl {
namespace {

std::vector<std::pair<Bytes, std::int64_t>> messagesOf(const Operation& operation, const Worker& worker,
                                                       std::size_t output) {
  std::vector<std::pair<Bytes, std::int64_t>> messages;
  for (std::int64_t index = 0; index < worker.steps; ++index) {
    const Step step = operation.step(worker, index);
    if (!step.sends || !step.uses(output)) continue;
    const Bytes size = wireBytes(worker.protocol, step.sizeOn(output));
    if (messages.empty() || messages.back().first != size) messages.emplace_back(size, 0);
    ++messages.back().second;
  }
  return messages;
}

}  // namespace

std::vector<Send> networkSends(const Communicator& communicator, const Operation& operation) {
  std::vector<Send> sends;
  for (const Worker& worker : operation.workers()) {
    for (std::size_t i = 0; i < worker.outputs.size(); ++i) {
      const Connection& connection = communicator.connections[worker.outputs[i]];
      if (!connection.network) continue;
      sends.push_back({connection.from, connection.to, connection.channel, messagesOf(operation, worker, i)});
    }
  }
  std::sort(sends.begin(), sends.end(), [](const Send& a, const Send& b) {
    return std::tie(a.from, a.to, a.channel) < std::tie(b.from, b.to, b.channel);
  });
  return sends;
}

std::int64_t networkMessageCount(const Communicator& communicator, const Operation& operation) {
  std::int64_t count = 0;
  for (const Worker& worker : operation.workers()) {
    for (std::size_t i = 0; i < worker.outputs.size(); ++i) {
      if (communicator.connections[worker.outputs[i]].network) count += operation.messageCount(worker, i);
    }
  }
  return count;
}

}  // namespace fabsim::nccl
