#include "models/run/extrapolation.hpp"

#include <cmath>

namespace fabsim {
namespace {

// Assumed; docs/fidelity.md has the error that they leave.
constexpr double kTolerance = 0.01;
constexpr double kSaturated = 0.97;
constexpr double kGrowth = 1.5;

// What each further unit added.
struct Slopes {
  Time mean, last, busiest;
};

Slopes between(const Trial& a, const Trial& b) {
  const std::int64_t units = b.kept - a.kept;
  return {(b.finishes.mean - a.finishes.mean) / units, (b.finishes.last - a.finishes.last) / units,
          (b.busiest - a.busiest) / units};
}

bool agree(Time a, Time b, double tolerance = kTolerance) {
  return b > Time() && std::abs(ratio(a, b) - 1) <= tolerance;
}

}  // namespace

std::optional<Time> extrapolate(std::span<const Trial> trials, std::int64_t whole, bool circles) {
  const Trial& longest = trials.back();
  const auto skewOf = [](const Trial& trial) { return trial.finishes.last - trial.finishes.mean; };
  // Iterations overlap as in the first trial only if ranks end as far apart as they did there.
  const bool overlaps_alike =
      agree(longest.finishes.last + skewOf(longest) - skewOf(trials.front()), longest.finishes.last);
  if (longest.kept == whole) return overlaps_alike ? std::optional(longest.finishes.last) : std::nullopt;
  if (trials.size() < 3) return std::nullopt;
  const std::span<const Trial> recent = trials.last(3);
  const Slopes earlier = between(recent[0], recent[1]);
  const Slopes later = between(recent[1], recent[2]);
  const auto forecast = [&](Time finish, Time each) {
    return finish + std::max(each, later.busiest) * (whole - longest.kept);
  };
  // A resource that is always busy sets the pace of all in the end, however few it has held up so far.
  const bool steady = agree(earlier.last, later.last);
  const double load = ratio(later.busiest, later.last);
  const bool keep_up = agree(later.mean, later.last, 2 * kTolerance);
  if (steady && load >= kSaturated && (circles || keep_up))
    return forecast(longest.finishes.last, later.last);
  // Otherwise no rank may be falling behind. Round a ring, each chunk will have had the mean of all hops.
  if (!keep_up) return std::nullopt;
  if (circles)
    return agree(earlier.mean, later.mean) ? std::optional(forecast(longest.finishes.mean, later.mean))
                                           : std::nullopt;
  if (steady) return forecast(longest.finishes.last, later.last);
  // A pace that is still quickening cannot pass that of the busiest resource.
  if (!longest.jostled && earlier.last > later.last && load >= 1 - 2 * kTolerance)
    return forecast(longest.finishes.last, (later.last + later.busiest) / 2);
  return std::nullopt;
}

bool queuesGrow(std::span<const Trial> trials) {
  constexpr Bytes kSlight = kibibytes(16);
  return ratio(trials.back().peak_buffer, trials[trials.size() - 2].peak_buffer + kSlight) > kGrowth;
}

}  // namespace fabsim
