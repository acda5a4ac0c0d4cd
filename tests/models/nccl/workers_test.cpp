#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <algorithm>
#include <deque>
#include <sstream>

#include "cluster.hpp"
#include "models/nccl/operation.hpp"

namespace fabsim::nccl {
namespace {

// Runs an operation's workers without a clock: a step needs a message on every input and a free slot on
// every output.
class UntimedRun {
 public:
  UntimedRun(const Communicator& communicator, const Operation& operation)
      : operation_(operation),
        pipes_(communicator.connections.size()),
        progress_(operation.workers().size()) {
    for (int index = 0; index < std::ssize(progress_); ++index) attach(communicator, index);
    while (!ready_.empty()) {
      const int index = ready_.front();
      ready_.pop_front();
      while (takeStep(index)) ++progress_[index].steps;
    }
  }

  void assertFinished() const {
    for (std::size_t index = 0; index < progress_.size(); ++index) {
      const Worker& worker = operation_.workers()[index];
      RC_ASSERT(progress_[index].steps == operation_.stepCount(worker));
      RC_ASSERT(progress_[index].receives == operation_.receiveCount(worker));
      RC_ASSERT(progress_[index].sends == operation_.sendCount(worker));
    }
    for (const Pipe& pipe : pipes_) RC_ASSERT(pipe.messages.empty() && !pipe.sender == !pipe.receiver);
  }

  Bytes delivered() const { return delivered_; }

 private:
  struct Pipe {
    std::optional<int> sender, receiver;
    std::vector<Bytes> messages;
  };

  struct Progress {
    std::int64_t steps = 0, receives = 0, sends = 0;
  };

  void attach(const Communicator& communicator, int index) {
    const Worker& worker = operation_.workers()[index];
    for (const int input : worker.inputs) {
      const Connection& connection = communicator.connections[input];
      RC_ASSERT(!pipes_[input].receiver && connection.to == worker.rank &&
                connection.channel == worker.channel);
      pipes_[input].receiver = index;
    }
    for (const int output : worker.outputs) {
      const Connection& connection = communicator.connections[output];
      RC_ASSERT(!pipes_[output].sender && connection.from == worker.rank &&
                connection.channel == worker.channel);
      pipes_[output].sender = index;
    }
    ready_.push_back(index);
  }

  bool takeStep(int index) {
    const Worker& worker = operation_.workers()[index];
    if (progress_[index].steps == operation_.stepCount(worker)) return false;
    const Step step = operation_.step(worker, progress_[index].steps);
    const auto empty = [&](int input) { return pipes_[input].messages.empty(); };
    const auto full = [&](int output) { return std::ssize(pipes_[output].messages) == operation_.window(); };
    if (step.receives && std::any_of(worker.inputs.begin(), worker.inputs.end(), empty)) return false;
    if (step.sends && std::any_of(worker.outputs.begin(), worker.outputs.end(), full)) return false;
    if (step.receives) {
      ++progress_[index].receives;
      for (const int input : worker.inputs) receive(pipes_[input], step.payload);
    }
    if (step.sends) {
      ++progress_[index].sends;
      for (const int output : worker.outputs) send(pipes_[output], step.payload);
    }
    return true;
  }

  void receive(Pipe& pipe, Bytes expected) {
    if (pipe.messages.front() != expected) RC_FAIL("a message is not of the size that its receiver expects");
    pipe.messages.erase(pipe.messages.begin());
    delivered_ += expected;
    ready_.push_back(pipe.sender.value());
  }

  void send(Pipe& pipe, Bytes payload) {
    pipe.messages.push_back(payload);
    ready_.push_back(pipe.receiver.value());
  }

  const Operation& operation_;
  std::vector<Pipe> pipes_;
  std::vector<Progress> progress_;
  std::deque<int> ready_;
  Bytes delivered_;
};

int between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

template <class Value>
Value oneOf(const std::vector<Value>& values) {
  return values[between(0, static_cast<int>(values.size()) - 1)];
}

Scenario anyScenario() {
  const int gpus = oneOf<int>({1, 2, 3, 4, 5, 8, 8, 16});
  Host host =
      oneOf<Host (*)(int, int, int)>({a100, h100})(gpus, between(1, 16), oneOf<int>({25, 100, 200, 400}));
  host.gpus_per_pcie_switch = between(1, 2);
  const auto collective = between(0, 1) == 0 ? Collective::AllReduce : static_cast<Collective>(between(1, 4));
  const bool tree = collective == Collective::AllReduce && between(0, 1) == 0;
  const Env env = {{"NCCL_ALGO", tree ? "Tree" : "Ring"},
                   {"NCCL_PROTO", oneOf<std::string>({"Simple", "Simple", "LL", "LL128"})},
                   {"NCCL_BUFFSIZE", oneOf<std::string>({"65536", "1000000", "4194304"})},
                   {"NCCL_MAX_NCHANNELS", oneOf<std::string>({"1", "3", "64"})},
                   {"NCCL_MIN_NCHANNELS", oneOf<std::string>({"0", "5"})}};
  const int used = between(0, 2) == 0 ? between(1, gpus) : gpus;
  Scenario scenario = cluster(between(used == 1 ? 2 : 1, 70 / used), host, env, collective);
  jobOf(scenario).gpus = used;
  return scenario;
}

TEST(Workers, FinishUnderTheWindowRuleAndMoveTheRightBytes) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = 200;
  params.disableShrinking = true;
  rc::detail::TestListenerAdapter quiet;
  const auto property = [] {
    const Communicator communicator = communicatorOf(anyScenario());
    const Operation operation(communicator, Bytes(between(1, 1 << oneOf<int>({6, 12, 18, 21, 24}))));
    const UntimedRun run(communicator, operation);
    run.assertFinished();
    // The buffer crosses one edge for each rank but one; an allreduce does that there and back.
    const int passes = communicator.collective == Collective::AllReduce ? 2 : 1;
    RC_ASSERT(run.delivered().count() == operation.size().count() * passes * (communicator.ranks - 1));
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params, quiet);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace
}  // namespace fabsim::nccl
