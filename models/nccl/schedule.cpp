#include "models/nccl/schedule.hpp"

#include <algorithm>
#include <tuple>

namespace fabsim::nccl {
namespace {

std::vector<std::pair<Bytes, std::int64_t>> messagesOf(const Operation& operation, const Worker& worker) {
  std::vector<std::pair<Bytes, std::int64_t>> messages;
  const std::int64_t steps = operation.stepCount(worker);
  for (std::int64_t index = 0; index < steps; ++index) {
    const Step step = operation.step(worker, index);
    if (!step.sends) continue;
    const Bytes size = wireBytes(operation.protocol(), step.payload);
    if (messages.empty() || messages.back().first != size) messages.emplace_back(size, 0);
    ++messages.back().second;
  }
  return messages;
}

}  // namespace

std::vector<Send> networkSends(const Communicator& communicator, const Operation& operation) {
  std::vector<Send> sends;
  for (const Worker& worker : operation.workers()) {
    for (const int output : worker.outputs) {
      const Connection& connection = communicator.connections[output];
      if (!connection.network) continue;
      sends.push_back({connection.from, connection.to, connection.channel, messagesOf(operation, worker)});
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
    for (const int output : worker.outputs) {
      if (communicator.connections[output].network) count += operation.sendCount(worker);
    }
  }
  return count;
}

}  // namespace fabsim::nccl
