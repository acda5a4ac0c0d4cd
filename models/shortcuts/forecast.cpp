#include "models/shortcuts/forecast.hpp"

#include <fmt/core.h>

#include "models/shortcuts/equal_parts.hpp"
#include "models/shortcuts/extrapolation.hpp"

namespace fabsim {
namespace {

// Less is not worth a warning.
constexpr double kLongSeconds = 20;
constexpr Bytes kLargeMemory = mebibytes(1024);

// Fitted to the runs in docs/performance.md. Events cost more once the state outgrows the caches.
double secondsOf(double events, Bytes memory) {
  constexpr double kSecondsToBuildAByte = 3e-9, kMostSlowdown = 2;
  return secondsOfEvents(events) * std::clamp(ratio(memory, mebibytes(32)), 1.0, kMostSlowdown) +
         kSecondsToBuildAByte * static_cast<double>(memory.count());
}

// Smaller sizes cost in proportion, except that steps and messages depend little on the size.
double eventsOfRun(const Trials& trials, const TrialPlan& largest, const Precision& precision) {
  constexpr double kLeastOfLargest = 0.02, kFewIterations = 3;
  const double each = largest.effort.events(precision.quiet_burst > Bytes() ? kUsualBurst : 1);
  const double few = std::min<double>(trials.iterations, kFewIterations);
  const bool runs_on =
      trials.job == nullptr || hasClock(trials.scenario) || canCutRates(trials.scenario, *trials.job);
  const double whole = each * (runs_on ? trials.iterations : few);
  const double tried = kFirstThree / timesLonger(repeatsOf(largest.call, trials.cluster));
  const double most = precision.tolerance == 0
                          ? whole
                          : std::max(each * std::min(few, tried), static_cast<double>(precision.budget));
  const Bytes largest_size = std::max(std::ranges::max(trials.sizes), Bytes(1));
  double sum = 0;
  for (const Bytes size : trials.sizes)
    sum += std::min(whole * std::max(ratio(size, largest_size), kLeastOfLargest), most);
  return sum;
}

std::string describeWait(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} seconds", 5 * std::ceil(seconds / 5));
  return seconds < 6000 ? fmt::format("{:.0f} minutes", seconds / 60)
                        : fmt::format("{:.0f} hours", seconds / 3600);
}

}  // namespace

void announce(const Trials& trials, const Precision& precision, TrialPlan largest) {
  const RunOptions& options = trials.options;
  const auto at_once = std::min<std::int64_t>(options.threads, std::ssize(trials.sizes));
  Bytes memory = trials.memory.of(largest, largest.effort);
  const auto seconds = [&] { return secondsOf(eventsOfRun(trials, largest, precision), memory); };
  if (seconds() < kLongSeconds &&
      memory * at_once <= std::min(kLargeMemory, options.memory.value_or(kLargeMemory)))
    return;
  // Equal rails are dear to find, and so only looked for in a large run.
  if (const std::optional<EqualRails> rails = findEqualRails(trials, largest)) largest = rails->one;
  memory = trials.memory.of(largest, largest.effort);
  if (options.memory && memory <= *options.memory && memory * at_once > *options.memory) {
    options.on_warning(fmt::format(
        "{} sizes at once may need {} of memory, and the limit here is {}; --threads {} would fit", at_once,
        describeMemory(memory * at_once), describeMemory(*options.memory), *options.memory / memory));
  }
  if (seconds() >= kLongSeconds || memory * at_once >= kLargeMemory) {
    const char* quicker = options.fidelity == Fidelity::Packet ? "--fidelity auto takes shortcuts, and "
                          : options.fidelity == Fidelity::Auto ? "--fidelity fast allows a larger error, and "
                                                               : "";
    options.on_warning(
        fmt::format("this run may take {} of one core and {} of memory; {}fewer iterations (-n), hosts or "
                    "bytes take less",
                    describeWait(seconds()), describeMemory(memory * at_once), quicker));
  }
  trials.memory.check(largest, largest.effort);
}

}  // namespace fabsim
