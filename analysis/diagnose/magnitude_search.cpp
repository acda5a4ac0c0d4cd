#include <cmath>

#include "analysis/diagnose/ranking.hpp"
#include "analysis/diagnose/subject.hpp"

namespace fabsim::diagnosis {
namespace {

// A level gets a whole curve if its time at the anchor is within these factors of the measured one.
constexpr double kMostFaster = 1.7, kMostSlower = 1.3;
// The same for the magnitudes between levels, of which a nearer one always exists.
constexpr double kBetweenFaster = 1.25, kBetweenSlower = 1.05;
constexpr int kStepsBetweenLevels = 10;
// No shortcut survives bit errors, and only their rough cost is wanted. It is taken to grow with the bytes.
constexpr Bytes kLargestWithLoss = mebibytes(16);

Curve interpolated(const Curve& mild, const Curve& severe, double share) {
  Curve curve = mild;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    curve[i].time_us *= std::pow(severe[i].time_us / mild[i].time_us, share);
    curve[i].error.reset();
  }
  return curve;
}

class MagnitudeSearch {
 public:
  MagnitudeSearch(const SlowRun& slow_run, const Likelihood& likelihood, const FaultForm& form)
      : slow_run_(slow_run),
        likelihood_(likelihood),
        form_(form),
        count_(static_cast<int>(form.levels.size())) {
    // The time that the two sizes below lose for each byte may tell another story than the anchor's.
    const Curve& measured = slow_run.subject.measured;
    const std::size_t anchor = slow_run.anchor;
    const auto scaled = [&](std::size_t i) {
      return healthy() + (measured[i].time_us - slow_run.healthy[i].time_us) *
                             ratio(Bytes(measured[anchor].bytes), Bytes(measured[i].bytes));
    };
    most_ = least_ = measured[anchor].time_us;
    if (anchor >= 2 && measured[anchor - 2].bytes >= mebibytes(16).count())
      least_ =
          std::clamp(std::max(scaled(anchor - 1), scaled(anchor - 2)), std::min(healthy(), most_), most_);
  }

  FittedForm find(bool shown) {
    int below = -1, above = count_;
    while (above - below > 1) {
      const int middle = (below + above) / 2;
      (timeOf(middle) < most_ ? below : above) = middle;
    }
    if (form_.timeouts) {
      addTimeouts(below, above, shown);
      return std::move(result_);
    }
    if (form_.between) addBetween(below, above);
    if (result_.fits.empty()) addLevels(below, above);
    if (result_.fits.empty() && shown) addLevel(below >= 0 ? below : above);
    return std::move(result_);
  }

 private:
  struct Tried {
    std::unique_ptr<WhatIf> what_if;
    double time_us = HUGE_VAL;
  };

  double healthy() const { return slow_run_.healthy[slow_run_.anchor].time_us; }

  // A level that the scenario refuses, or whose job fails, counts as too severe.
  double timeOf(int level) {
    const auto [entry, is_new] = tried_.try_emplace(level);
    Tried& tried = entry->second;
    if (!is_new) return tried.time_us;
    const Bytes size(slow_run_.subject.measured[slow_run_.anchor].bytes);
    const Bytes simulated =
        form_.timeouts && slow_run_.subject.job() != nullptr ? std::min(size, kLargestWithLoss) : size;
    tried.what_if = std::make_unique<WhatIf>(slow_run_.subject, form_.levels[level].settings, kScreening,
                                             simulated < size ? std::optional(simulated) : std::nullopt);
    try {
      tried.time_us = tried.what_if->at(slow_run_.anchor).time_us;
      if (simulated < size) {
        const double added_us =
            tried.time_us - WhatIf(slow_run_.subject, {}, kScreening, simulated).at(slow_run_.anchor).time_us;
        tried.time_us = healthy() + std::max(added_us, 0.0) * ratio(size, simulated);
      }
      result_.slowdowns.push_back(tried.time_us / healthy());
    } catch (const InputError& error) {
      result_.refusal = error.what();
    }
    return tried.time_us;
  }

  // The simulations show whether loss can slow this job so much, and about how much of it that takes.
  void addTimeouts(int below, int above, bool shown) {
    // Timeouts may be so many times longer than those simulated.
    constexpr double kLonger = 8;
    const bool overshoots = above < count_ && std::isfinite(timeOf(above));
    const double reached = below < 0 ? 0 : timeOf(below) - healthy();
    if (!shown && !overshoots && kLonger * reached < least_ - healthy()) return;
    const bool milder = !overshoots || (below >= 0 && timeOf(below) * timeOf(above) > most_ * most_);
    Timeouts fitted = fitTimeouts(slow_run_, likelihood_);
    result_.fits.push_back({form_.levels[milder ? std::max(below, 0) : above], form_.trust,
                            std::move(fitted.curve), fitted.weight, true});
  }

  std::optional<Curve> curveOf(int level) {
    if (!std::isfinite(timeOf(level))) return std::nullopt;
    try {
      return tried_.at(level).what_if->curve();
    } catch (const InputError& error) {
      result_.refusal = error.what();
    }
    return std::nullopt;
  }

  bool isNear(double time_us) const {
    return time_us > kLeastEffect * healthy() && time_us * kMostFaster > least_ &&
           time_us < kMostSlower * most_;
  }

  void add(FaultLevel level, Curve curve, int among) {
    const double weight = likelihood_.of(curve, form_.trust) / among;
    result_.fits.push_back({std::move(level), form_.trust, std::move(curve), weight});
  }

  void addLevel(int level) {
    if (std::optional<Curve> curve = curveOf(level)) add(form_.levels[level], std::move(*curve), count_);
  }

  void addLevels(int below, int above) {
    for (; below >= 0 && isNear(timeOf(below)); --below) addLevel(below);
    for (; above < count_ && isNear(timeOf(above)); ++above) addLevel(above);
  }

  void addBetween(int below, int above) {
    while (below > 0 && timeOf(below) * kBetweenFaster > least_) --below;
    while (above + 1 < count_ && timeOf(above) < kBetweenSlower * most_) ++above;
    for (int level = std::max(below, 0); level < std::min(above, count_ - 1); ++level) {
      const std::optional<Curve> mild = curveOf(level), severe = curveOf(level + 1);
      for (int step = 0; mild && severe && step < kStepsBetweenLevels; ++step) {
        const double share = (step + 0.5) / kStepsBetweenLevels;
        Curve curve = interpolated(*mild, *severe, share);
        if (isNear(curve[slow_run_.anchor].time_us))
          add(form_.between(level + share), std::move(curve), (count_ - 1) * kStepsBetweenLevels);
      }
    }
  }

  const SlowRun& slow_run_;
  const Likelihood& likelihood_;
  const FaultForm& form_;
  int count_;
  double least_ = 0, most_ = 0;  // the anchor's time that the measurement asks for
  std::map<int, Tried> tried_;
  FittedForm result_;
};

}  // namespace

FittedForm fitMagnitudes(const SlowRun& slow_run, const Likelihood& likelihood, const FaultForm& form,
                         bool shown) {
  return MagnitudeSearch(slow_run, likelihood, form).find(shown);
}

}  // namespace fabsim::diagnosis
