#include "calibration/fit/calibrate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "calibration/ranges/measured_sizes.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::calibration {
namespace {

// Assumed. Two times in three, a figure that depends on the CPU, PCIe or the NIC is within a factor of two of
// its start. GPUs of one model differ less, and their links least. Wider priors fit a sweep more closely, and
// then predict the cluster's other sweeps worse than no profile does.
constexpr double kSpread = 0.7;
constexpr double kSpreadOfGpus = 0.22;
constexpr double kSpreadOfLinks = 0.04;

constexpr double kWidestDetermined = 0.175;  // deviation of a figure

// The errors of neighbouring sizes go together, so a sweep counts as at most so many independent points.
constexpr double kWeightOfSweep = 8;

double spreadOf(const Parameter& parameter) {
  return parameter.tie == Parameter::Tie::Same ? kSpread
         : parameter.isOfLink()                ? kSpreadOfLinks
                                               : kSpreadOfGpus;
}

// Larger sizes would take most of the time and tell little more, unless the sweep has few others.
constexpr std::int64_t kLargestFitted = std::int64_t{1} << 30;
constexpr std::size_t kLeastFitted = 6;

void addParameters(const Case& first, const input::Document& document, Experiment& experiment,
                   Calibration& result) {
  for (const Parameter& parameter : parameters()) {
    const std::string key(parameter.key);
    const input::Node* node = document.resolved.at(key);
    if (node == nullptr) continue;
    // A profile cannot change what the scenario states.
    if (node->origin.empty() &&
        (node->fromCommandLine() || node->place.starts_with(first.file.string() + ":"))) {
      result.stated.push_back(key);
      continue;
    }
    const double given = parameter.kind == Parameter::Kind::Delay  ? toMicroseconds(node->as<Time>())
                         : parameter.kind == Parameter::Kind::Rate ? node->real
                                                                   : node->as<double>();
    const double start = given > 0 ? given : parameter.least;
    experiment.addFigure({&parameter, 0, start, {experiment.addUnknown(spreadOf(parameter))}});
  }
}

Calibration::Errors errorsOf(const std::vector<Question>& questions, const Figures& figures,
                             const Effort& effort) {
  std::vector<Question> both = questions;
  for (const Question& question : questions) both.push_back({question.of, question.observations, figures});
  const auto answers = predict(both, effort);
  Vector before, after;
  for (std::size_t i = 0; i < both.size(); ++i) {
    for (std::size_t k = 0; k < answers[i].size(); ++k)
      (i < questions.size() ? before : after)
          .push_back(std::abs(answers[i][k].time_us / both[i].observations[k].time_us - 1));
  }
  if (before.empty()) return {};
  return {before.size(), medianOf(before), medianOf(after)};
}

}  // namespace

Figures Calibration::figures() const {
  Figures all;
  for (const Fitted& each : fitted) {
    if (each.deviation) all[each.parameter] = each.value;
  }
  return all;
}

std::string measuredLineOf(const Case& fitted) {
  if (fitted.observations.empty()) return "";
  const auto [least, most] = std::ranges::minmax_element(fitted.observations, {}, &Observation::bytes);
  const MeasuredOn where = !fitted.sweep.isCollective() ? MeasuredOn::Flows
                           : fitted.sweep.nodes == 1    ? MeasuredOn::OneHost
                                                        : MeasuredOn::SeveralHosts;
  return measuredLine(where, least->bytes, most->bytes);
}

bool isHeldBack(std::size_t index, int hold_back) { return hold_back > 0 && index % hold_back == 1; }

std::vector<Fitted> fittedOf(const Experiment& experiment, const Estimate& estimate) {
  const std::vector<std::optional<double>> deviations = deviationsOf(experiment.problem(), estimate);
  std::vector<Fitted> all;
  for (const Experiment::Figure& figure : experiment.figures()) {
    Fitted fitted{
        figure.parameter, figure.start, figure.valueAt(estimate.at), {}, !figure.parameter->isErratic()};
    for (const std::size_t j : figure.unknowns) {
      const Unknown& unknown = experiment.problem().unknowns[j];
      const double prior = std::min(2 * kWidestDetermined, std::hypot(unknown.spread, unknown.family_spread));
      if (deviations[j]) fitted.deviation = std::hypot(fitted.deviation.value_or(0), *deviations[j]);
      fitted.determined = fitted.determined && deviations[j].value_or(prior) < prior / 2;
      fitted.at_bound =
          fitted.at_bound || estimate.at[j] < unknown.least * 1.001 || estimate.at[j] > unknown.most / 1.001;
    }
    all.push_back(fitted);
  }
  return all;
}

namespace {

std::vector<Question> questionsOf(const std::vector<Case>& cases, int hold_back, bool held) {
  std::vector<Question> questions;
  for (const Case& each : cases) {
    questions.push_back({&each, {}, {}});
    for (std::size_t i = 0; i < each.observations.size(); ++i) {
      const bool dear =
          each.sweep.isCollective() && each.observations[i].bytes > kLargestFitted && i >= kLeastFitted;
      if ((dear || isHeldBack(i, hold_back)) == held)
        questions.back().observations.push_back(each.observations[i]);
    }
  }
  return questions;
}

Calibration fitCases(const std::vector<Case>& cases, int hold_back, const Effort& effort) {
  Calibration result;
  const auto names_gpu = [](const Case& each) { return each.sweep.isCollective(); };
  const auto named = std::ranges::find_if(cases, names_gpu);
  const Case& first = named == cases.end() ? cases.front() : *named;
  Experiment experiment(effort);
  const input::Document document = first.load();
  addParameters(first, document, experiment, result);
  result.measured = measuredLinesOf(document.scenario.source);
  for (const Case& each : cases) {
    if (const std::string line = measuredLineOf(each); result.measured.find(line) == std::string::npos)
      result.measured += line;
  }
  if (experiment.figures().empty())
    throw InputError(first.file.string() +
                     ": states every figure that a profile could; leave out those to fit");

  for (const Question& used : questionsOf(cases, hold_back, false)) {
    const Case& each = *used.of;
    if (names_gpu(each) && each.gpu != first.gpu) {
      throw InputError(fmt::format("{}: ran on {}, and {} on {}; a profile is for one cluster",
                                   input::oneLine(each.sweep.id), each.gpu, input::oneLine(first.sweep.id),
                                   first.gpu));
    }
    const double weight = std::min(1.0, kWeightOfSweep / static_cast<double>(used.observations.size()));
    for (const Observation& observation : used.observations)
      experiment.addObservation(each, 0, observation, weight);
  }
  result.fitted = fittedOf(experiment, fit(experiment.problem(), experiment.start(), effort.rounds));
  for (Fitted& each : result.fitted) {
    each.inherited = document.resolved.at(std::string(each.parameter->key))->origin.empty();
    if (!each.deviation) each.value = each.before;
    if (each.parameter->usual > 0 && (each.inherited || named != cases.end())) result.gpu = first.gpu;
  }
  // What nothing measured could depend on is not worth a line.
  std::erase_if(result.fitted, [&](const Fitted& each) {
    const bool for_hardware_in_use = each.parameter->usual > 0 && named != cases.end();
    return !each.deviation && !each.inherited && !for_hardware_in_use;
  });
  return result;
}

}  // namespace

Figures fitFigures(const std::vector<Case>& cases, int hold_back, const Effort& effort) {
  return fitCases(cases, hold_back, effort).figures();
}

Calibration calibrate(const std::vector<Case>& cases, int hold_back, const Effort& effort) {
  Calibration result = fitCases(cases, hold_back, effort);
  result.used = errorsOf(questionsOf(cases, hold_back, false), result.figures(), effort);
  result.held_back = errorsOf(questionsOf(cases, hold_back, true), result.figures(), effort);
  return result;
}

}  // namespace fabsim::calibration
