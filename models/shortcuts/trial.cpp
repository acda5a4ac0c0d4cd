#include "models/shortcuts/trial.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <map>

namespace fabsim {

double Trial::spread(int skipped) const {
  const int first = first_steady + skipped, count = seen() - first;
  if (repeats_exactly || count < 2) return repeats_exactly ? 0 : luckOf(result.observed);
  double most = 0;
  for (const auto finish : {&Finishes::mean, &Finishes::last}) {
    const Time each = (ends.back().*finish - ends[first].*finish) / count;
    double squares = 0;
    for (int i = first; i < seen(); ++i)
      squares += std::pow(ratio(ends[i + 1].*finish - ends[i].*finish, each) - 1, 2);
    most = std::max(most, std::sqrt(squares / (count - 1)));
  }
  return most;
}

Estimate Trial::steadyPeriod() const {
  constexpr double kConfidence = 0.95;  // on one side
  const int count = seen() - first_steady;
  const Finishes &from = ends[first_steady], &to = ends.back();
  const Finishes period{(to.mean - from.mean) / count, (to.last - from.last) / count};
  if (repeats_exactly) return {period};
  const boost::math::students_t odds(count < 2 ? HUGE_VAL : count - 1.0);  // a guessed spread counts as known
  const double noise = quantile(odds, kConfidence) * spread() / std::sqrt(count);
  return {period, noise, std::abs(ratio(period.last, period.mean) - 1) / 2};
}

Estimate Trial::meanOver(std::int64_t iterations, std::int64_t untimed) const {
  // Rates that fall show in the time only as they come to bind. On 4 to 16 hosts, a fall by a factor of e had
  // cost up to the first two shares, and no fall more than the third. A drift is assumed to go on for at most
  // so many times as long as it was seen.
  constexpr double kSlowdownOfDrift = 0.1, kSlowdownOnceBinding = 0.3, kMostSlowdown = 0.12;
  constexpr int kMostForesight = 20;
  const Estimate each = steadyPeriod();
  const Finishes& from = ends[std::min<std::int64_t>(untimed, seen())];
  const Finishes& to = ends[std::min<std::int64_t>(untimed + iterations, seen())];
  const std::int64_t left = std::clamp<std::int64_t>(untimed + iterations - seen(), 0, iterations);
  const double rest = static_cast<double>(left) / static_cast<double>(iterations);
  const bool ahead_of_last = !repeats_exactly && each.period.mean < each.period.last;
  const Time pace = ahead_of_last ? (each.period.mean + each.period.last) / 2 : each.period.mean;
  const Finishes period{(to.mean - from.mean) / iterations + scaledBy(pace, rest),
                        (to.last - from.last) / iterations + scaledBy(each.period.last, rest)};
  const auto ahead =
      static_cast<double>(std::min<std::int64_t>(left, kMostForesight * (seen() - first_steady)));
  const double slowdown = std::min(
      (ratesBind(result.observed) ? kSlowdownOnceBinding : kSlowdownOfDrift) * drift * ahead, kMostSlowdown);
  const double share = rest * ratio(each.period.mean, period.mean);
  return {period, each.noise * share, each.lead * share, slowdown * share};
}

SimulationResult Trial::continued(std::int64_t skipped) const {
  SimulationResult longer = result;
  const Time steady = result.observed.elapsed - warm_up.time;
  const double factor = steady > Time() ? 1 + ratio(steadyPeriod().period.mean * skipped, steady) : 1;
  multiplyCounters(longer, factor, factor, warm_up);
  return longer;
}

// Time that the critical path spent waiting is luck, unless the busiest resource was at work meanwhile.
// Even then it may have worked for another job, which is assumed for half of that time.
double luckOf(const Observations& observed, std::initializer_list<Delay> delays) {
  // Fitted to the difference between one rail and eight under DCQCN, on 3 to 16 hosts.
  constexpr double kLuckOfDelay = 0.3;
  const CriticalPath& path = observed.critical_path;
  if (path.total() == 0 || observed.busiest.empty()) return 0;
  double waiting = 0;
  for (const Delay delay : delays) waiting += path[delay];
  waiting /= path.total();
  const double idle = 1 - observed.busiest.front().utilisation;
  return kLuckOfDelay * std::min(waiting, std::max(idle, observed.shared ? waiting / 2 : 0));
}

// Bursts shift the phases of messages that take turns on a link, which matters where the link has time to
// spare. They mostly cost under a tenth of what luck of that size would, and at worst all of it.
double errorOfBursts(const Observations& observed) {
  constexpr double kLeast = 0.005, kShareOfWorst = 0.25;
  return std::hypot(kLeast, kShareOfWorst * luckOf(observed, {Delay::Wire}));
}

bool ratesBind(const Observations& observed) {
  constexpr double kNoticeable = 0.03;
  return observed.critical_path[Delay::RateControl] > kNoticeable * observed.critical_path.total();
}

void setTime(SimulationResult& result, Time time, double error) {
  Point& point = result.jobs.front().point.value();
  point.time = time;
  point.slowest_iteration = std::max(point.slowest_iteration, time);
  point.slowest_rank = std::max(point.slowest_rank, time);
  result.observed.critical_path = result.observed.critical_path.scaledTo(time);
  addError(result.shortcuts.error, error);
}

void multiplyCounters(SimulationResult& result, double traffic, double congestion, const Counts& earlier) {
  const auto multiply = [&](std::int64_t& count, std::int64_t before, bool of_traffic) {
    before = std::min(before, count);
    count = before + std::llround(static_cast<double>(count - before) * (of_traffic ? traffic : congestion));
  };
  Counters& all = result.observed.counters;
  const Counters counted = all;
  all.forEachCount(earlier.total, [&](std::int64_t& count, std::int64_t before) {
    multiply(count, before, &count == &all.packet_hops || &count == &all.corrupted_frames);
  });
  // The job keeps its share of each.
  for (const auto setback : kSetbacks) {
    if (std::int64_t& own = result.observed.own.*setback; own > 0)
      own = std::llround(static_cast<double>(own) / static_cast<double>(counted.*setback) *
                         static_cast<double>(all.*setback));
  }
  std::map<std::pair<PortRef, std::string>, std::int64_t> before;
  for (const PortCounter& counter : earlier.ports) before[{counter.port, counter.name}] = counter.value;
  for (PortCounter& counter : result.telemetry.counters)
    multiply(counter.value, before[{counter.port, counter.name}], counter.of_traffic);
}

}  // namespace fabsim
