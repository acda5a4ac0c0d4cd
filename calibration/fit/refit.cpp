#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "calibration/fit/calibrate.hpp"
#include "calibration/predict/case.hpp"
#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/format/quantities.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::calibration {
namespace {

using Tie = Parameter::Tie;

// Assumed. A usual value is good to about 35%, and generations differ by about 30%.
constexpr double kFigureSpread = 0.3;
constexpr double kGenerationSpread = 0.25;
constexpr double kLinkSpread = 0.05;

// The generation whose figures the others' are multiples of.
constexpr std::string_view kReference = input::kDefaultGpu;

// A simulation's cost grows with its ranks. A sweep of more is only scored.
constexpr int kMostRanksFitted = 128;

// A sweep's errors go together, so its large sizes count as few independent points, and so do its others. A
// cluster's sweeps count as fewer.
constexpr double kWeightOfBand = 5;

// Healthy clusters differ a third as much at large sizes.
constexpr double kPrecisionOfLarge = 3;

// A cluster may be slow for reasons of its own, but cannot be faster than its GPUs. Without this, a few slow
// clusters can make the fit take a fast one for the outlier.
constexpr double kOutlierIfFaster = 10;

// An entry that has figures of its own, rather than being `like` another.
struct Generation {
  const input::Node* entry = nullptr;

  // What a rate is in proportion to, before any fit.
  double scaleOf(const Parameter& parameter) const {
    if (parameter.kind != Parameter::Kind::Rate || parameter.tie == Tie::Same || parameter.tie == Tie::Share)
      return 1;
    return input::gpuNumber(entry->name,
                            parameter.tie == Tie::Link ? "about.nvlink_GBps" : "about.clock_GHz");
  }

  const input::Node& line(const Parameter& parameter) const {
    const input::Node* found = entry->find(parameter.key.substr(parameter.key.find('.') + 1));
    if (found == nullptr || found->children.size() != 2)
      entry->refuse(fmt::format("expected [value, source] for {} of {}", parameter.key, entry->name));
    return *found;
  }

  // Absent unless its source says that it is not to be fitted.
  std::optional<double> knownValueOf(const Parameter& parameter) const {
    const std::string& source = line(parameter).children.back().text;
    if (!source.starts_with("kept") && !source.starts_with("measured")) return std::nullopt;
    input::Node value = line(parameter).children.front();
    const bool delay = parameter.kind == Parameter::Kind::Delay;
    input::readQuantity(value, delay ? input::Unit::Duration : input::Unit::Number);
    return delay ? toMicroseconds(value.as<Time>()) : value.real;
  }
};

std::vector<Generation> generationsOf(const input::Node& root) {
  const input::Words models = input::gpuModels();
  std::vector<Generation> generations;
  for (const input::Node& entry : root.children) {
    if (entry.find("like") != nullptr || std::ranges::count(models, entry.name) == 0) continue;
    generations.push_back({&entry});
  }
  return generations;
}

bool isOwn(const Parameter& parameter) { return parameter.tie == Tie::Own || parameter.isOfLink(); }

void addFigures(const std::vector<Generation>& generations, Experiment& experiment) {
  const auto reference =
      std::ranges::find(generations, kReference, [](const Generation& each) { return each.entry->name; });
  if (reference == generations.end()) throw InputError(fmt::format("the catalogue has no {}", kReference));
  std::map<int, std::size_t> waiting;  // each generation's factor
  for (const Parameter& parameter : parameters()) {
    if (parameter.usual == 0) continue;
    const bool link = parameter.isOfLink();
    const std::optional<double> known = link ? std::nullopt : reference->knownValueOf(parameter);
    std::vector<std::size_t> shared;
    if (!isOwn(parameter) && !known) shared.push_back(experiment.addUnknown(kFigureSpread));
    for (int group = 0; group < std::ssize(generations); ++group) {
      const Generation& generation = generations[group];
      if (generation.knownValueOf(parameter)) continue;
      std::vector<std::size_t> unknowns = shared;
      if (isOwn(parameter)) {
        unknowns.push_back(experiment.addUnknown(link ? kLinkSpread : kGenerationSpread,
                                                 1 + static_cast<int>(&parameter - parameters().data()),
                                                 link    ? kLinkSpread
                                                 : known ? 0
                                                         : kFigureSpread));
      } else if (parameter.tie == Tie::Waiting && &generation != &*reference) {
        const auto [factor, added] = waiting.try_emplace(group);
        if (added) factor->second = experiment.addUnknown(kGenerationSpread);
        unknowns.push_back(factor->second);
      }
      const double scale = generation.scaleOf(parameter) / reference->scaleOf(parameter);
      experiment.addFigure({&parameter, group, known.value_or(parameter.usual) * scale, unknowns});
    }
  }
}

// The entry that a model is like, through any others. Empty for a GPU that the catalogue lacks.
std::string firstOfItsKind(const std::string& model) {
  const auto entry = std::ranges::find(input::gpuEntries(), model, &input::CatalogueEntry::model);
  if (entry == input::gpuEntries().end()) return "";
  return entry->like.empty() ? model : firstOfItsKind(entry->like);
}

int groupOf(const Case& of, const std::vector<Generation>& generations) {
  const auto generation = std::ranges::find(generations, firstOfItsKind(of.gpu),
                                            [](const Generation& each) { return each.entry->name; });
  if (generation == generations.end()) throw InputError("the catalogue has no generation for " + of.gpu);
  return static_cast<int>(generation - generations.begin());
}

int ranksOf(const Case& of) { return of.sweep.nodes.value_or(1) * of.sweep.gpus_per_node.value_or(1); }

// Neighbouring sizes tell much the same.
std::vector<Observation> sizesFitted(const Case& of) {
  constexpr int kFewRanks = 8;
  std::vector<Observation> kept;
  for (auto i = std::ssize(of.observations) - 1; i >= 0; i -= ranksOf(of) <= kFewRanks ? 2 : 3)
    kept.push_back(of.observations[i]);
  return kept;
}

void addObservations(const std::vector<Case>& cases, const std::vector<Generation>& generations,
                     Experiment& experiment) {
  for (const Case& each : cases) {
    if (ranksOf(each) > kMostRanksFitted) continue;
    const auto siblings = std::ranges::count_if(cases, [&](const Case& other) {
      return other.sweep.cluster == each.sweep.cluster && ranksOf(other) <= kMostRanksFitted;
    });
    const double share = kWeightOfBand / std::sqrt(static_cast<double>(siblings));
    const std::vector<Observation> kept = sizesFitted(each);
    const auto large = std::ranges::count_if(kept, isLarge, &Observation::bytes);
    for (const Observation& observation : kept) {
      const bool is_large = isLarge(observation.bytes);
      experiment.addObservation(each, groupOf(each, generations), observation,
                                share / static_cast<double>(is_large ? large : std::ssize(kept) - large),
                                is_large ? kPrecisionOfLarge : 1);
    }
  }
}

std::vector<Fitted> ofGroup(const Experiment& experiment, const Estimate& estimate, int group) {
  const std::vector<Fitted> all = fittedOf(experiment, estimate);
  std::vector<Fitted> own;
  for (std::size_t j = 0; j < all.size(); ++j) {
    if (experiment.figures()[j].group == group) own.push_back(all[j]);
  }
  return own;
}

// `start` is at the usual values, and not at a fit that has seen the cluster.
std::string profileWithout(const Case& left_out, int group, const Experiment& experiment,
                           const Problem& problem, const Estimate& start) {
  const std::string& cluster = left_out.sweep.cluster;
  const Problem fold =
      without(problem, [&](std::size_t row) { return experiment.caseOf(row).sweep.cluster == cluster; });
  if (std::ranges::count(fold.weights, 0.0) == std::ssize(fold.weights))
    throw InputError(input::oneLine(cluster) + ": is the only cluster, so it cannot be left out");
  // To simulate all times at every step of every cluster's fit would take an hour.
  const auto tells_of_own = [&](std::size_t row) {
    return experiment.groupOf(row) == group &&
           std::ranges::any_of(start.slopes[row], [](double slope) { return slope != 0; });
  };
  std::vector<Fitted> fitted = ofGroup(experiment, improve(fold, start, tells_of_own), group);
  // Every figure must mask the catalogue's, which has seen the cluster.
  for (Fitted& each : fitted) each.inherited = true;
  return profileOf(left_out.gpu, fitted, "The catalogue's figures, fitted without " + cluster + ".");
}

std::string sourceOf(const Fitted& figure, const Generation& generation) {
  const Tie tie = figure.parameter->tie;
  std::string standing = !figure.deviation ? "assumed" : figure.determined ? "fitted" : "fitted loosely";
  if (isOwn(*figure.parameter) || generation.entry->name == kReference) return standing;
  if (tie == Tie::Same) return fmt::format("as {}", kReference);
  return fmt::format("{}'s times {}", kReference,
                     tie == Tie::Clock ? "the ratio of their clocks" : "a factor that is " + standing);
}

}  // namespace

Refit refit(const std::vector<Case>& cases, const std::string& text, const std::string& name, bool leave_out,
            const Effort& effort) {
  const input::Node root = input::readYaml(text, name);
  const std::vector<Generation> generations = generationsOf(root);
  Experiment experiment(effort);
  addFigures(generations, experiment);
  addObservations(cases, generations, experiment);
  Problem problem = experiment.problem();
  problem.outlier_if_faster = kOutlierIfFaster;
  const Estimate start = linearise(problem, experiment.start());

  Refit result;
  for (const Case& each : cases) {
    const std::string& cluster = each.sweep.cluster;
    if (!leave_out || result.profiles.contains(cluster)) continue;
    if (effort.on_progress) effort.on_progress("leaving out " + input::oneLine(cluster));
    result.profiles[cluster] = profileWithout(each, groupOf(each, generations), experiment, problem, start);
  }
  const Estimate whole = refine(problem, start, effort.rounds);

  const input::Words original = input::split(text, '\n');
  std::vector<std::string> lines(original.begin(), original.end());
  for (int group = 0; group < std::ssize(generations); ++group) {
    const std::vector<Fitted> fitted = ofGroup(experiment, whole, group);
    result.report += "# " + generations[group].entry->name + "\n" + toText(fitted);
    for (const Fitted& each : fitted) {
      const input::Node& line = generations[group].line(*each.parameter);
      lines.at(std::stoul(line.place.substr(line.place.rfind(':') + 1)) - 1) =
          fmt::format("  {}: [{}, {}]", line.name, each.parameter->spell(each.value, 3),
                      sourceOf(each, generations[group]));
    }
  }
  result.catalogue = input::joined({lines.begin(), lines.end()}, "\n");
  return result;
}

}  // namespace fabsim::calibration
