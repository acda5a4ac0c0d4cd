#include "calibration/fit/experiment.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fabsim::calibration {

Experiment::Experiment(const Effort& effort) : effort_(effort) {
  problem_.evaluate = [this](const std::vector<Problem::Request>& requests) { return evaluate(requests); };
  problem_.depends = [this](std::size_t row, std::size_t unknown) {
    const Column& column = columns_[unknown];
    return column.group == entries_[row].group && column.parameter->matters(entries_[row].route);
  };
  if (!effort.on_progress) return;
  problem_.on_step = [report = effort.on_progress](double error) {
    report(fmt::format("fitting: median error {:.1f}%", 100 * error));
  };
}

void Experiment::addParameter(const Parameter& parameter, int group, double start, Unknown prior) {
  const double cost = parameter.costOf(start);
  const double one = parameter.costOf(parameter.least), other = parameter.costOf(parameter.most);
  prior.least = std::min({one, other, cost});
  prior.most =
      std::max(prior.most > 0 ? std::min(prior.most, std::max(one, other)) : std::max(one, other), cost);
  columns_.push_back({&parameter, group});
  problem_.unknowns.push_back(prior);
  start_.push_back(cost);
}

void Experiment::addObservation(const Case& of, int group, const Observation& observation, double weight) {
  entries_.push_back({&of, group, observation});
  problem_.measured.push_back(observation.time_us);
  problem_.weights.push_back(weight);
}

Figures Experiment::figuresOf(int group, const Vector& costs) const {
  Figures figures;
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    if (columns_[j].group == group) figures[columns_[j].parameter] = columns_[j].parameter->costOf(costs[j]);
  }
  return figures;
}

std::vector<Vector> Experiment::evaluate(const std::vector<Problem::Request>& requests) {
  std::vector<Question> questions;
  for (const Problem::Request& request : requests) {
    const Case* open = nullptr;
    for (const std::size_t row : request.rows) {
      const Entry& entry = entries_[row];
      if (entry.of != open) questions.push_back({open = entry.of, {}, figuresOf(entry.group, request.at)});
      questions.back().observations.push_back(entry.observation);
    }
  }
  std::vector<Prediction> all;
  for (const std::vector<Prediction>& answer : predict(questions, effort_))
    all.insert(all.end(), answer.begin(), answer.end());

  std::vector<Vector> times;
  auto next = all.begin();
  for (const Problem::Request& request : requests) {
    times.emplace_back();
    for (const std::size_t row : request.rows) {
      entries_[row].route = next->route;
      times.back().push_back((next++)->time_us);
    }
  }
  return times;
}

}  // namespace fabsim::calibration
