#include "models/shortcuts/steady_line.hpp"

#include <cmath>

namespace fabsim {
namespace {

// What the repeats that were left out add.
struct Line {
  Time added, doubt;
  Time bend;  // how much more that is than by the slope before
};

// The last two trials give the slope with least bias, and the first and last that with least noise. The
// former is taken as far as the two differ by more than noise. `rest` is in multiples of the last trial.
Line lineThrough(std::span<const Estimate> periods, Time Finishes::*finish, double rest) {
  std::array<double, 3> times{}, noises{};
  for (std::size_t i = 1; i <= std::min<std::size_t>(periods.size(), 3); ++i) {
    times[3 - i] = static_cast<double>((periods[periods.size() - i].period.*finish).count());
    noises[3 - i] = times[3 - i] * periods[periods.size() - i].presentError();
  }
  if (periods.size() == 2) times[0] = times[1] - (times[2] - times[1]) / 2;
  const double late = (times[2] - times[1]) * 2 * rest, wide = (times[2] - times[0]) * 4 / 3 * rest;
  const double bend = late - wide,
               bend_noise = std::hypot(noises[0] * 4 / 3, noises[1] * 2, noises[2] * 2 / 3) * rest;
  const double trust = bend == 0 ? 0 : bend * bend / (bend * bend + bend_noise * bend_noise);
  const double noise = std::hypot(noises[2] * (1 + rest * 4 / 3), noises[0] * rest * 4 / 3);
  return {Time(std::llround(std::max(wide + trust * bend, 0.0))),
          Time(std::llround(std::hypot((bend < 0 ? 2 : 1) * trust * bend, noise))),
          Time(std::llround(3 * trust * bend))};
}

}  // namespace

Estimate periodOfWhole(std::span<const Estimate> periods, const Extent& extent, Lead lead) {
  const double rest = static_cast<double>(extent.whole - extent.kept) / static_cast<double>(extent.kept);
  const Line mean = lineThrough(periods, &Finishes::mean, rest),
             last = lineThrough(periods, &Finishes::last, rest);
  // The rank that is last after a few repeats has had the worst of them. What that adds halves with each
  // doubling.
  Line pace = last;
  pace.added += std::min(last.bend, Time());
  if (pace.added <= mean.added) pace = mean;
  const Time gained = pace.added - mean.added;
  const Finishes& kept = periods.back().period;
  const Finishes whole{kept.mean + pace.added - scaledBy(gained, lead.kept), kept.last + pace.added};
  const Time doubt = scaledBy(pace.doubt, 1 - lead.kept) + scaledBy(mean.doubt, lead.kept);
  return {whole, std::hypot(ratio(doubt, whole.mean), lead.doubt * ratio(gained, whole.mean))};
}

}  // namespace fabsim
