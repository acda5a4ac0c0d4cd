#include "analysis/report/html/stages.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "scenarios/step.hpp"

namespace fabsim::html {
namespace {

constexpr int kIntervals = 500;
constexpr std::size_t kMostStages = 128;

// In each of the step's equal intervals, the share that each label or kind took.
class Lane {
 public:
  explicit Lane(Time whole) : whole_(whole), shares_(kIntervals) {}

  void add(int what, const Span& span) {
    const double start = placeOf(span.start), end = placeOf(span.end);
    for (int i = static_cast<int>(start); i < kIntervals && i < end; ++i)
      shares_[i][what] += std::min<double>(end, i + 1) - std::max<double>(start, i);
  }

  // For each interval, what took most of it, and the percentage that all took.
  Json json() const {
    Json what = Json::array(), busy = Json::array();
    for (const std::map<int, double>& shares : shares_) {
      double sum = 0;
      for (const auto& entry : shares) sum += entry.second;
      const auto most = std::ranges::max_element(shares, {}, [](const auto& entry) { return entry.second; });
      what.push_back(shares.empty() ? -1 : most->first);
      busy.push_back(std::lround(100 * std::min(sum, 1.0)));
    }
    return {{"what", what}, {"busy", busy}};
  }

 private:
  double placeOf(Time time) const { return kIntervals * ratio(time, whole_); }

  Time whole_;
  std::vector<std::map<int, double>> shares_;
};

Json describeStage(const TrainingStep& step, const StepRecord& record, std::size_t index) {
  const Role& role = step.roles[index];
  Lane computing(record.end), calling(record.end);
  std::vector<std::size_t> turns(step.communicators.size());
  for (std::size_t i = 0; i < role.tasks.size(); ++i) {
    const StepTask& task = role.tasks[i];
    const Span& span = record.spans[index][i];
    if (task.computes()) {
      computing.add(task.label, span);
      continue;
    }
    // Without the wait for other stages, which would fill the bubble.
    const Time took = record.call_times[task.communicator][turns[task.communicator]++];
    calling.add(step.communicators[task.communicator].kind,
                {std::max(span.start, span.end - took), span.end});
  }
  return {{"name", role.name}, {"compute", computing.json()}, {"calls", calling.json()}};
}

}  // namespace

Json describeStages(const Cluster& cluster, const RunResult& result) {
  if (result.simulations.empty() || result.simulations.front().step.end == Time()) return nullptr;
  const TrainingStep& step = *cluster.step(0);
  const std::size_t shown = std::min(step.roles.size(), kMostStages);
  Json stages = Json::array();
  for (std::size_t i = 0; i < shown; ++i)
    stages.push_back(describeStage(step, result.simulations.front().step, i * step.roles.size() / shown));
  return {{"labels", step.labels}, {"kinds", step.kinds}, {"count", step.roles.size()}, {"shown", stages}};
}

}  // namespace fabsim::html
