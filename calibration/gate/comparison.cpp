#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "calibration/fit/calibrate.hpp"
#include "calibration/gate/validation.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::calibration {
namespace {

std::size_t bandOf(std::int64_t bytes) { return isLarge(bytes) ? 3 : reaches(bytes, mebibytes(1)) ? 2 : 1; }

Errors mediansOf(const std::array<Vector, kBands.size()>& values) {
  Errors errors;
  for (std::size_t band = 0; band < kBands.size(); ++band) {
    if (!values[band].empty()) errors[band] = medianOf(values[band]);
  }
  return errors;
}

using Knobs = std::map<std::string, std::string>;

Knobs knobsOf(const Sweep& sweep, bool with_network) {
  const auto text = [](auto value) { return value ? fmt::format("{}", *value) : ""; };
  Knobs knobs = sweep.env;
  knobs.insert({{"nodes", text(sweep.nodes)},
                {"gpus_per_node", text(sweep.gpus_per_node)},
                {"dtype", sweep.type},
                {"nccl_version", sweep.nccl_version},
                {"gpu", sweep.gpu},
                {"groups", text(sweep.groups)}});
  if (with_network) {
    knobs.insert({{"fabric", sweep.fabric},
                  {"nic_gbps", text(sweep.nic_gbps)},
                  {"gpudirect", text(sweep.gpudirect)},
                  {"mtu", text(sweep.mtu)},
                  {"queue_pairs", text(sweep.queue_pairs)}});
    // A log lists the NICs in use, which follow the GPUs.
    if (sweep.nics.empty()) knobs["nics_per_node"] = text(sweep.nics_per_node);
  }
  for (const std::string& setting : sweep.settings) {
    const std::string key = setting.substr(0, setting.find('='));
    if (!key.starts_with("jobs.0.") && key != "hosts.count") knobs[key] = setting.substr(key.size());
  }
  return knobs;
}

std::optional<std::string> onlyDifference(const Sweep& a, const Sweep& b) {
  if (a.cluster != b.cluster || a.collective != b.collective || a.scenario != b.scenario) return std::nullopt;
  const bool with_network = a.nodes != 1 && b.nodes != 1;
  Knobs first = knobsOf(a, with_network), second = knobsOf(b, with_network);
  for (const auto& [name, value] : second) first[name];
  std::erase_if(first, [&](const auto& knob) { return second[knob.first] == knob.second; });
  return first.size() == 1 ? std::optional(first.begin()->first) : std::nullopt;
}

Comparison changeBetween(const Comparison& a, const Comparison& b) {
  Comparison change{a.name + " -> " + b.name, b.of, {}};
  for (const Comparison::Point& from : a.points) {
    const auto to = std::ranges::find_if(
        b.points, [&](const auto& each) { return std::abs(each.bytes - from.bytes) * 100 <= from.bytes; });
    if (to == b.points.end()) continue;
    const double ratio = to->predicted / from.predicted;
    change.points.push_back({from.bytes,
                             to->measured / from.measured,
                             ratio,
                             {},
                             uncertaintyOfChange(partSpreadsOf(from.uncertainty, a.ranges),
                                                 partSpreadsOf(to->uncertainty, b.ranges), ratio)});
  }
  return change;
}

void addStudy(const Case& source, const std::vector<Case>& cases, Study study, const Effort& effort,
              std::vector<Question>& questions, std::vector<Comparison>& comparisons) {
  std::optional<Figures> figures;
  for (const Case& target : cases) {
    const bool itself = &target == &source;
    if (study == Study::OtherSweeps ? itself || target.sweep.cluster != source.sweep.cluster : !itself)
      continue;
    const int hold_back = study == Study::OtherSizes ? 2 : 0;
    Question question{&target, {}, {}};
    for (std::size_t i = 0; i < target.observations.size(); ++i) {
      if (hold_back == 0 || isHeldBack(i, hold_back)) question.observations.push_back(target.observations[i]);
    }
    if (question.observations.empty()) continue;
    if (study != Study::AsGiven && !figures) {
      if (effort.on_progress) effort.on_progress("calibrating on " + input::oneLine(source.sweep.id));
      figures = fitFigures({source}, hold_back, {effort.threads, effort.rounds, {}, effort.interrupt});
    }
    question.figures = figures.value_or(Figures());
    if (figures) question.measured = measuredLineOf(source);
    questions.push_back(question);
    comparisons.push_back({target.sweep.id + (itself ? "" : " by " + source.sweep.id), &target, {}});
  }
}

}  // namespace

Errors Comparison::errors() const {
  std::array<Vector, kBands.size()> values;
  for (const Point& point : points) {
    for (const std::size_t band : {std::size_t{0}, bandOf(point.bytes)})
      values[band].push_back(std::abs(point.error()));
  }
  return mediansOf(values);
}

Errors overall(const std::vector<Comparison>& comparisons) {
  std::array<Vector, kBands.size()> values;
  for (const Comparison& comparison : comparisons) {
    const Errors errors = comparison.errors();
    for (std::size_t band = 0; band < kBands.size(); ++band) {
      if (errors[band]) values[band].push_back(*errors[band]);
    }
  }
  return mediansOf(values);
}

void compare(const std::vector<Case>& cases, Study study, const Effort& effort,
             const OnCompared& on_compared) {
  std::vector<Question> questions;
  std::vector<Comparison> comparisons;
  for (const Case& source : cases) addStudy(source, cases, study, effort, questions, comparisons);
  if (comparisons.empty())
    throw InputError("--calibrate: needs two sizes of a sweep, or two sweeps of a cluster");
  predict(questions, effort, [&](std::size_t i, const std::vector<Prediction>& answer) {
    for (std::size_t k = 0; k < answer.size(); ++k) {
      const Observation& seen = questions[i].observations[k];
      comparisons[i].points.push_back(
          {seen.bytes, seen.time_us, answer[k].time_us, answer[k].route, answer[k].uncertainty});
    }
    on_compared(comparisons[i], i, comparisons.size());
  });
}

std::map<std::string, std::vector<Comparison>> kindsOf(const std::vector<Comparison>& comparisons) {
  std::map<std::string, std::vector<Comparison>> kinds;
  for (const Comparison& each : comparisons) {
    const Sweep& sweep = each.of->sweep;
    kinds[sweep.collective].push_back(each);
    if (const auto forced = sweep.env.find("NCCL_ALGO"); forced != sweep.env.end())
      kinds["NCCL_ALGO=" + input::lowered(forced->second)].push_back(each);
    if (sweep.sharp == true) kinds["SHARP"].push_back(each);
  }
  std::erase_if(kinds, [&](const auto& kind) { return kind.second.size() == comparisons.size(); });
  return kinds;
}

std::map<std::string, std::vector<Comparison>> changesOf(const std::vector<Comparison>& comparisons) {
  std::map<std::string, std::vector<Comparison>> changes;
  for (auto a = comparisons.begin(); a != comparisons.end(); ++a) {
    for (auto b = a + 1; b != comparisons.end(); ++b) {
      const auto knob = onlyDifference(a->of->sweep, b->of->sweep);
      if (!knob) continue;
      if (Comparison change = changeBetween(*a, *b); !change.points.empty()) changes[*knob].push_back(change);
    }
  }
  return changes;
}

}  // namespace fabsim::calibration
