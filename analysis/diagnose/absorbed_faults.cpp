// A fit cannot tell a slower model from a fault. This asks whether one of diagnose's faults, on the figures
// from before the fit, gives the same times.

#include <fmt/core.h>

#include <cmath>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/subject.hpp"
#include "analysis/diagnose/suspects.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::diagnosis {
namespace {

using calibration::Parameter;

// All assumed. A fault explains a loss of time if it gives that to within this share, or to within the least
// error.
constexpr double kLeastLoss = 1.04, kMild = 1.3, kExplainedShare = 0.3, kLeastError = 0.02;
// Twice the catalogue's median error on large sizes (docs/accuracy.md). Below it, a fault of any magnitude
// would match every cluster that is a little slow.
constexpr double kUnusualLoss = 1.07;
// Below the first size no rate shows. Below the second, a healthy cluster's own delays could pass for a
// fault.
constexpr std::int64_t kLeastCompared = 4'000'000, kBoundByRates = 64'000'000;

Settings fittedDelays(const calibration::Calibration& fit) {
  Settings delays;
  for (const auto& [parameter, value] : fit.figures()) {
    if (parameter->kind == Parameter::Kind::Delay)
      delays.push_back(fmt::format("{}={}", parameter->key, parameter->spell(value, 6)));
  }
  return delays;
}

class ShortfallSearch {
 public:
  ShortfallSearch(const calibration::Case& given, const calibration::Setup& setup, Simulations& simulations,
                  const calibration::Effort& effort)
      : subject_(given, setup, simulations, effort), healthy_(subject_, {}, kScreening) {}

  std::optional<calibration::Shortfall> find(const calibration::Effort& effort) {
    const Curve& measured = subject_.measured;
    WhatIf expected(subject_, {});
    const std::int64_t least = measured.back().bytes >= kBoundByRates ? kBoundByRates : 0;
    for (std::size_t i = measured.size(); i-- > 0 && losses_.size() < 2 && measured[i].bytes >= least;)
      losses_.emplace_back(i, measured[i].time_us / expected.at(i).time_us);
    if (losses_.front().second < kLeastLoss) return std::nullopt;
    if (effort.on_progress)
      effort.on_progress(input::oneLine(subject_.sweep().id) + ": trying faults in place of the fit");

    const JobEquipment equipment(subject_, healthy_.cluster());
    std::vector<Suspect> suspects = suspectsOf(equipment);
    const bool unusual = losses_.front().second >= kUnusualLoss;
    for (Suspect& each : suspects) {
      std::erase_if(each.forms, [&](const FaultForm& form) {
        return (form.between && !unusual) || form.trust == Trust::Erratic;
      });
    }
    holdToLog(equipment, suspects);
    for (const auto& [index, loss] : losses_) healthy_times_.push_back(healthy_.at(index).time_us);
    std::vector<std::string> magnitudes(suspects.size());
    subject_.evaluator->forEach(suspects.size(), [&](const Evaluator::Item& item) {
      magnitudes[item.variant] = matchOf(suspects[item.variant]);
    });

    calibration::Shortfall shortfall{subject_.sweep().id, losses_.front().second, {}};
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < suspects.size(); ++i) {
      if (!magnitudes[i].empty()) order.push_back(i);
    }
    std::ranges::stable_sort(
        order, [&](std::size_t a, std::size_t b) { return suspects[a].prior > suspects[b].prior; });
    for (const std::size_t i : order) {
      const Confirmation& test = suspects[i].confirm.front();
      shortfall.faults.push_back(
          {suspects[i].id, suspects[i].title, magnitudes[i], test.command, test.look_for});
    }
    return unusual || !shortfall.faults.empty() ? std::optional(shortfall) : std::nullopt;
  }

 private:
  // Of the logarithm, and in tolerances, by how much more a level slows that size than was measured.
  double excess(WhatIf& faulty, std::size_t size) const {
    const double loss = std::log(losses_[size].second);
    const double simulated = std::log(faulty.at(losses_[size].first).time_us / healthy_times_[size]);
    return (simulated - loss) / std::max(kLeastError, kExplainedShare * std::abs(loss));
  }

  // The magnitude that comes nearest, if any explains the loss.
  std::string matchOf(const Suspect& suspect) const {
    std::string best;
    double least = 1;
    for (const FaultForm& form : suspect.forms) {
      for (const FaultLevel& level : form.levels) {
        try {
          WhatIf faulty(subject_, level.settings, kScreening);
          const double largest = excess(faulty, 0);
          if (largest > 1) {
            // Some magnitude between none and this one gives the loss, unless even the mildest costs far
            // more.
            const bool near = &level != &form.levels.front() ||
                              faulty.at(losses_[0].first).time_us < kMild * healthy_times_[0];
            if (form.between && near && best.empty()) best = "milder than this: " + level.magnitude;
            break;
          }
          if (largest < -1) continue;
          const double worst = std::max(std::abs(largest), std::abs(excess(faulty, losses_.size() - 1)));
          // The first forms are those of one NIC or host, which are likelier than an equally good later one.
          if (worst >= (best.empty() ? 1 : least - 0.1)) continue;
          least = worst;
          best = level.magnitude;
        } catch (const InputError&) {
          break;  // the scenario has no room for it, or its job fails
        }
      }
    }
    return best;
  }

  Subject subject_;
  WhatIf healthy_;
  // From the largest size down: its index, and measured over expected.
  std::vector<std::pair<std::size_t, double>> losses_;
  std::vector<double> healthy_times_;
};

}  // namespace

std::vector<calibration::Shortfall> shortfallsOf(const calibration::Calibration& fit,
                                                 const std::vector<calibration::Case>& cases,
                                                 const calibration::Setup& setup,
                                                 const calibration::Effort& effort) {
  Simulations simulations;
  std::vector<calibration::Shortfall> all;
  for (calibration::Case given : cases) {
    std::int64_t largest = 0;
    for (const calibration::Observation& each : given.observations) largest = std::max(largest, each.bytes);
    const bool stream = given.sweep.collective == importer::kWriteStream;
    if (largest < kLeastCompared && !stream) continue;
    if (largest < kBoundByRates) given.settings = joined(given.settings, fittedDelays(fit));
    try {
      if (auto shortfall = ShortfallSearch(given, setup, simulations, effort).find(effort))
        all.push_back(std::move(*shortfall));
    } catch (const InputError& error) {
      if (effort.on_progress)
        effort.on_progress(input::oneLine(given.sweep.id) + ": faults could not be tried: " + error.what());
    }
  }
  return all;
}

}  // namespace fabsim::diagnosis
