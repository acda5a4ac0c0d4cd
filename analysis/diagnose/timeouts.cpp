#include <cmath>

#include "analysis/diagnose/ranking.hpp"

namespace fabsim::diagnosis {
namespace {

// Assumed: the time that loss adds is from a tenth to ten times the healthy one, evenly in its logarithm.
constexpr double kLeastCost = 0.1, kCostRange = 100, kCostStep = 1.25;
// Assumed: a timeout's cost varies by this share, since other work goes on meanwhile and retries take longer.
constexpr double kTimeoutScatter = 0.25;

struct Losses {
  double timeout_us;  // what one adds to the mean of a size's iterations
  double cost_us;     // of all losses at the anchor, on average
  // Timeouts follow lost tails, so they grow with the number of messages: as the size to this power.
  double growth;
  double resent;  // the share of the cost that is packets sent again, the same for each byte

  double waitingAt(double scale) const { return (1 - resent) * cost_us * std::pow(scale, growth); }
  double resendingAt(double scale) const { return resent * cost_us * scale; }
};

// What losses may add to one size.
class Outcomes {
 public:
  Outcomes() : outcomes_{{1, 0, 0}} {}

  Outcomes(const Losses& losses, double scale) {
    const double mean = losses.waitingAt(scale) / losses.timeout_us, steady_us = losses.resendingAt(scale);
    if (mean > 4) {
      outcomes_ = {{1, steady_us + mean * losses.timeout_us, std::sqrt(mean) * losses.timeout_us}};
      return;
    }
    double chance = std::exp(-mean);
    for (int count = 0; count < 2 || chance > 0.005; chance *= mean / ++count) {
      outcomes_.push_back({chance, steady_us + count * losses.timeout_us,
                           kTimeoutScatter * std::sqrt(count) * losses.timeout_us});
    }
  }

  double density(double measured_us, double healthy_us, double scatter) const {
    double sum = 0;
    for (const Outcome& each : outcomes_) {
      const double time_us = healthy_us + each.added_us, spread = each.spread_us / time_us;
      sum += each.chance *
             heavyTailed(std::log(measured_us / time_us), std::sqrt(scatter * scatter + spread * spread));
    }
    return sum;
  }

  // Against a line through other sizes. Any sweep has a few steps, where NCCL changes its protocol, and
  // spikes.
  double densityOnLine(double measured_us, double line_us) const {
    return 0.75 * density(measured_us, line_us, 0.05) + 0.25 * density(measured_us, line_us, 0.3);
  }

 private:
  struct Outcome {
    double chance, added_us, spread_us;
  };
  std::vector<Outcome> outcomes_;
};

class TimeoutFit {
 public:
  TimeoutFit(const SlowRun& slow_run, const Likelihood& likelihood)
      : slow_run_(slow_run), likelihood_(likelihood), measured_(slow_run.subject.measured) {}

  double of(const Losses& losses) const {
    std::vector<Outcomes> outcomes;
    outcomes.reserve(measured_.size());
    for (const CurvePoint& each : measured_) outcomes.emplace_back(losses, scaleOf(each));
    double sum = 0;
    for (const double noise : {1, 3}) {
      sum += likelihood_.overErrors([&](std::size_t i, double error, double scatter) {
        return outcomes[i].density(measured_[i].time_us, slow_run_.healthy[i].time_us * (1 + error),
                                   noise * scatter);
      });
    }
    return sum / 2 * oddsOfTheRest(losses);
  }

  Curve meanOf(const Losses& losses) const {
    Curve curve = slow_run_.healthy;
    for (CurvePoint& each : curve) {
      each.time_us += losses.waitingAt(scaleOf(each)) + losses.resendingAt(scaleOf(each));
      each.error.reset();
    }
    return curve;
  }

 private:
  double scaleOf(const CurvePoint& point) const {
    return static_cast<double>(point.bytes) / static_cast<double>(measured_[slow_run_.anchor].bytes);
  }

  // A compared size's time, less what these losses probably added.
  double withoutLosses(std::size_t i, const Losses& losses) const {
    const double healthy_us = slow_run_.healthy[i].time_us,
                 left_us = measured_[i].time_us - losses.resendingAt(scaleOf(measured_[i]));
    const double most = 1 + 3 * losses.waitingAt(scaleOf(measured_[i])) / losses.timeout_us;
    const double count = std::round(std::clamp((left_us - healthy_us) / losses.timeout_us, 0.0, most));
    return std::max(left_us - count * losses.timeout_us, std::min(healthy_us, measured_[i].time_us));
  }

  // The sizes that are not compared, spikes included. A cap on bandwidth leaves them on the line through
  // those that are, and loss leaves them ragged.
  double oddsOfTheRest(const Losses& losses) const {
    // Neighbours share their errors, so that the product overstates what they say.
    constexpr double kMostOdds = 100;
    double logarithm = 0;
    for (const CurvePoint& each : slow_run_.subject.every_size) {
      const auto above = std::ranges::partition_point(
          measured_, [&](const CurvePoint& other) { return other.bytes < each.bytes; });
      if (above == measured_.begin() || above == measured_.end() || above->bytes == each.bytes) continue;
      const auto high = static_cast<std::size_t>(above - measured_.begin()), low = high - 1;
      const double share = static_cast<double>(each.bytes - measured_[low].bytes) /
                           static_cast<double>(measured_[high].bytes - measured_[low].bytes);
      const double smooth_us = std::lerp(measured_[low].time_us, measured_[high].time_us, share),
                   clean_us = std::lerp(withoutLosses(low, losses), withoutLosses(high, losses), share);
      logarithm += std::log(Outcomes(losses, scaleOf(each)).densityOnLine(each.time_us, clean_us) /
                            Outcomes().densityOnLine(each.time_us, smooth_us));
    }
    return std::clamp(std::exp(logarithm), 1 / kMostOdds, kMostOdds);
  }

  const SlowRun& slow_run_;
  const Likelihood& likelihood_;
  const Curve& measured_;
};

// NICs' first timeout is not published, so its range is assumed. A stall shows NCCL's own, of up to seconds.
std::vector<double> timeoutsOf(const Subject& subject) {
  const int iterations =
      subject.job() != nullptr ? subject.job()->iterations : subject.sweep().iterations.value_or(1);
  const double least_us = subject.stall.empty() ? 100 : 200'000;
  std::vector<double> all(12);
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = least_us * std::pow(1.5, static_cast<double>(i)) / std::max(iterations, 1);
  return all;
}

}  // namespace

Timeouts fitTimeouts(const SlowRun& slow_run, const Likelihood& likelihood) {
  const TimeoutFit fit(slow_run, likelihood);
  const double healthy_us = slow_run.healthy[slow_run.anchor].time_us;
  const double excess_us =
      std::max(slow_run.subject.measured[slow_run.anchor].time_us - healthy_us, kLeastCost * healthy_us);
  Timeouts result;
  double best = -1, shapes = 0;
  for (const double timeout_us : timeoutsOf(slow_run.subject)) {
    for (const double growth : {0.33, 0.67, 1.0}) {
      for (const double resent : {0.0, 0.5}) {
        ++shapes;
        // Costs further from the measured one weigh next to nothing.
        for (int step = -4; step <= 2; ++step) {
          const Losses losses{timeout_us, excess_us * std::pow(kCostStep, step), growth, resent};
          const double density = fit.of(losses);
          result.weight += density;
          if (density <= best) continue;
          best = density;
          result.curve = fit.meanOf(losses);
        }
      }
    }
  }
  result.weight *= std::log(kCostStep) / std::log(kCostRange) / shapes;
  return result;
}

}  // namespace fabsim::diagnosis
