#include "calibration/predict/predict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/host/enqueue.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::calibration {
namespace {

// nccl-tests rounds each block of a spread down, and prints their sum, which is up to `least` short.
Bytes askedFor(const CollectiveJob& job, Bytes printed, Bytes least) {
  return job.shares.by_distance.empty() ? printed : least * divideRoundingUp(printed, least);
}

class Predictor {
 public:
  Predictor(const Question& question, const Effort& effort, Evaluator& evaluator, int threads)
      : question_(question), effort_(effort), evaluator_(evaluator), threads_(threads) {
    std::vector<std::string> settings;
    for (const auto& [parameter, value] : question.figures)
      settings.push_back(fmt::format("{}={}", parameter->key, parameter->spell(value, 6)));
    scenario_ = question.of->load(settings).scenario;
  }

  std::vector<Prediction> answer() {
    const Sweep& sweep = question_.of->sweep;
    if (sweep.isCollective()) return collective();
    return sweep.collective == kFlows ? flows() : writes();
  }

 private:
  RunResult simulate() {
    const Cluster cluster(scenario_);
    RunResult result = evaluator_.run(cluster, Fidelity::Auto, threads_);
    evaluator_.throwIfInterrupted();
    for (const SimulationResult& each : result.simulations) {
      if (each.observed.failure) {
        throw InputError(fmt::format("{}: it ran, but its scenario fails: {}",
                                     input::oneLine(question_.of->sweep.id), each.observed.failure->message));
      }
    }
    if (effort_.assess) assessed_ = effort_.assess(cluster, result, question_.figures, question_.measured);
    return result;
  }

  Uncertainty uncertaintyAt(std::size_t index) const {
    return index < assessed_.size() ? assessed_[index] : Uncertainty();
  }

  std::vector<Prediction> collective() {
    auto& job = std::get<CollectiveJob>(scenario_.jobs.front().work);
    const Bytes least = leastSizeOf(job);
    job.sizes.clear();
    for (const Observation& each : question_.observations)
      job.sizes.push_back(std::max(askedFor(job, Bytes(each.bytes), least), least));
    Route route;
    route.network = job.hosts.size() > 1;
    route.sockets = route.network && Cluster(scenario_).communicator(0).transport.sockets;
    route.many_gpus = job.gpus > 1;
    route.nvlink = route.many_gpus && scenario_.hosts[job.hosts.front()].interconnect != Interconnect::Pcie;
    const Gpu& gpu = scenario_.hosts[job.hosts.front()].gpu;
    const Time enqueueing = enqueueTime(gpu, job, static_cast<int>(groupsOf(job).front().size()));
    // A call that is timed alone waits for the CPU, which otherwise works ahead of the GPU.
    const bool singly = question_.of->sweep.timed_singly == true;
    if (singly) {
      job.iterations = 1;
      for (Host& host : scenario_.hosts) host.gpu.enqueue = host.gpu.enqueue_peer = Time();
    }
    std::vector<Prediction> predictions;
    for (const SimulationResult& each : simulate().simulations) {
      const Point& point = each.jobs.front().point.value();
      route.algorithm = point.algorithm;
      route.protocol = point.protocol;
      const Time time = point.time.value() + (singly ? enqueueing : Time());
      route.brief = time < enqueueing * (singly ? 100 : 2);
      route.lengthy = time > gpu.launch * 100;
      predictions.push_back(
          {toMicroseconds(time), route, each.shortcuts.error, uncertaintyAt(predictions.size())});
    }
    return predictions;
  }

  std::vector<Prediction> flows() {
    const SimulationResult result = simulate().simulations.front();
    const Route route{.flows = true, .network = true, .congested = result.observed.own.slowedDown()};
    std::vector<Prediction> predictions;
    for (const Observation& each : question_.observations)
      predictions.push_back({toMicroseconds(result.jobs.front().flows.at(each.row).time.value()), route,
                             result.shortcuts.error, uncertaintyAt(each.row)});
    return predictions;
  }

  double untilAcknowledged(std::int64_t bytes) {
    std::get<FlowsJob>(scenario_.jobs.front().work).flows.front().size = Bytes(bytes);
    return toMicroseconds(simulate().simulations.front().jobs.front().flows.front().time.value());
  }

  std::vector<Prediction> writes() {
    const std::string& kind = question_.of->sweep.collective;
    const double way_back = kind == kWriteOneWay ? untilAcknowledged(1) / 2 : 0;
    std::vector<Prediction> predictions;
    for (const Observation& each : question_.observations) {
      const double one = untilAcknowledged(each.bytes);
      const Uncertainty uncertainty = uncertaintyAt(0);
      // In a stream, each write takes what one more adds.
      const double time_us = kind == kWriteStream ? untilAcknowledged(2 * each.bytes) - one : one - way_back;
      predictions.push_back({time_us, {.flows = true, .network = true}, 0, uncertainty});
    }
    return predictions;
  }

  const Question& question_;
  const Effort& effort_;
  Evaluator& evaluator_;
  int threads_;
  Scenario scenario_;
  std::vector<Uncertainty> assessed_;  // of the last run
};

}  // namespace

// Older nccl-tests timed blocks below the 16 bytes to which they are now rounded down.
Bytes leastSizeOf(const CollectiveJob& job) {
  return hasBlocks(job.collective) ? Bytes(16) * std::ssize(groupsOf(job).front()) : sizeOf(job.type);
}

RunOptions Effort::runOptions() const {
  RunOptions options;
  options.threads = threads;
  options.interrupt = interrupt;
  return options;
}

std::vector<std::vector<Prediction>> predict(const std::vector<Question>& questions, const Effort& effort,
                                             const OnAnswer& on_answer) {
  std::vector<std::vector<Prediction>> answers(questions.size());
  Evaluator evaluator(effort.runOptions());
  evaluator.forEach(
      questions.size(),
      [&](const Evaluator::Item& item) {
        const Question& question = questions[item.variant];
        if (!question.observations.empty())
          answers[item.variant] = Predictor(question, effort, evaluator, item.threads).answer();
      },
      [&](std::size_t i) {
        if (on_answer) on_answer(i, answers[i]);
      });
  evaluator.throwIfInterrupted();
  return answers;
}

}  // namespace fabsim::calibration
