#include "models/nccl/schedule.hpp"

#include <algorithm>
#include <tuple>

namespace fabsim::nccl {

std::vector<trace::Connection> networkSends(const Communicator& communicator, const Operation& operation) {
  std::vector<trace::Connection> sends;
  for (const Worker& worker : operation.workers()) {
    for (std::size_t i = 0; i < worker.outputs.size(); ++i) {
      const Connection& connection = communicator.connections[worker.outputs[i]];
      if (!connection.network) continue;
      sends.push_back({connection.from, connection.to, connection.channel, {}});
      auto& messages = sends.back().messages;
      for (std::int64_t index = 0; index < worker.steps; ++index) {
        const Step step = operation.step(worker, index);
        if (!step.sends || !step.uses(i)) continue;
        const std::int64_t bytes = wireBytes(worker.protocol, step.sizeOn(i)).count();
        if (messages.empty() || messages.back().first != bytes) messages.emplace_back(bytes, 0);
        ++messages.back().second;
      }
    }
  }
  std::sort(sends.begin(), sends.end(), [](const trace::Connection& a, const trace::Connection& b) {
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
