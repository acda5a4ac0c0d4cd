#include "models/shortcuts/step/probed_pacing.hpp"

#include <boost/container_hash/hash.hpp>

namespace fabsim {

// Until it is probed, each neighbour may take an equal share of everything.
double ProbedPacing::Situation::reducible() const {
  return timing ? timing->error : static_cast<double>(calls.size() - 1);
}

// Not every replica has the unluckiest group that a probe takes.
double ProbedPacing::Situation::doubt(const Footprints& footprints) const {
  if (!timing) return reducible();
  return std::hypot(std::max(timing->error, timing->luck),
                    alone == nullptr ? footprints[calls.front().source].luck / 2 : 0);
}

ProbedPacing::ProbedPacing(std::span<const Source> sources, const Footprints& footprints,
                           const Disturbances& disturbances, CallTimer& timer,
                           std::vector<std::vector<CallChoice>> choices)
    : footprints_(footprints), disturbances_(disturbances), timer_(timer), choices_(std::move(choices)) {
  for (int source = 0; source < std::ssize(sources); ++source) {
    std::vector<Kind>& kinds = kinds_.emplace_back();
    for (const StepCall& call : sources[source].groups->calls) {
      const auto largest = [](const std::vector<double>& factors) {
        return factors.empty() ? 1 : std::ranges::max(factors);
      };
      const double bytes =
          static_cast<double>(call.size.count() + 1) * std::max(largest(call.sent), largest(call.received));
      const CallChoice& choice = choices_[source][kinds.size()];
      kinds.push_back({boost::hash_value(std::tuple(
                           footprints[source].signature, call.collective, call.type, call.root, call.sends,
                           roughly(bytes), roughly(largest(call.sent)), roughly(largest(call.received)),
                           choice.algorithm, choice.protocol, choice.channels)),
                       bytes});
    }
  }
}

void ProbedPacing::restart(bool slowest) {
  slowest_ = slowest;
  current_.assign(kinds_.size(), {});
  for (auto& [signature, situation] : situations_) {
    situation.spent = Time();
    situation.calls_made = 0;
  }
}

std::size_t ProbedPacing::signatureOf(RunningCall call, Time now) const {
  std::size_t signature = kinds_[call.source][call.call].signature;
  if (footprints_[call.source].disturbed) boost::hash_combine(signature, disturbances_.stateAt(now));
  return signature;
}

ProbedPacing::Situation& ProbedPacing::situationOf(RunningCall call, std::span<const int> running, Time now) {
  const std::size_t own = signatureOf(call, now);
  auto alone = situations_.find(own);
  if (alone == situations_.end())
    alone = situations_.emplace(own, Situation{{call}, now, timer_.alone(call, now)}).first;
  const Footprint& footprint = footprints_[call.source];
  boost::container::small_vector<RunningCall, 8> calls{call};
  std::size_t others = 0;
  for (const auto& [neighbour, overlap] : footprint.overlaps) {
    if (running[neighbour] == kIdle) continue;
    calls.push_back({neighbour, running[neighbour]});
    others += boost::hash_value(std::pair(signatureOf(calls.back(), now), overlap));
  }
  if (calls.size() == 1) return alone->second;
  const auto [amid, is_new] = situations_.try_emplace(boost::hash_value(std::pair(own, others)));
  if (is_new) amid->second = {{calls.begin(), calls.end()}, now, std::nullopt, &alone->second};
  return amid->second;
}

// Only a fault can stop a call, and only until the next change.
Time ProbedPacing::stallOf(RunningCall call, Time now) {
  const std::size_t signature = signatureOf(call, now);
  if (!footprints_[call.source].disturbed || !disturbances_.mayStall(now) ||
      never_stalled_.contains(signature))
    return {};
  const auto [known, is_new] = stalls_.try_emplace({signature, now});
  if (is_new) known->second = timer_.stall(call, now);
  if (known->second == Time()) never_stalled_.insert(signature);
  return known->second;
}

Pacing::Pace ProbedPacing::paceOf(int communicator, std::span<const int> running, Time now) {
  onEnd(communicator, now);
  const RunningCall call{communicator, running[communicator]};
  if (const Time stall = stallOf(call, now); stall > Time()) return {{}, stall};
  Situation& situation = situationOf(call, running, now);
  const Situation& alone = situation.alone != nullptr ? *situation.alone : situation;
  Time whole = alone.timing.value().time;
  double doubt = alone.doubt(footprints_);
  if (situation.alone != nullptr) {
    whole += situation.timing ? situation.timing->time : Time();
    doubt = std::hypot(doubt, situation.doubt(footprints_));
  }
  const RunningCall probed = alone.calls.front();
  whole = scaledBy(whole, kinds_[call.source][call.call].bytes / kinds_[probed.source][probed.call].bytes *
                              (slowest_ ? 1 + doubt : 1));
  current_[communicator] = {&situation, now, whole};
  return {whole};
}

void ProbedPacing::onEnd(int communicator, Time now) {
  const auto [situation, since, whole] = std::exchange(current_[communicator], {});
  for (Situation* each = situation; each != nullptr && now > since; each = each->alone) {
    each->spent += now - since;
    each->calls_made += ratio(now - since, std::max(whole, now - since));
  }
}

bool ProbedPacing::improve(std::uint64_t most_events) {
  std::vector<std::pair<double, Situation*>> doubts;
  double left = 0;
  for (auto& [signature, situation] : situations_) {
    const double doubt = toMicroseconds(situation.spent) * situation.reducible();
    if (doubt > 0) doubts.emplace_back(doubt, &situation);
    left += doubt;
  }
  std::stable_sort(doubts.begin(), doubts.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  const double enough = left / 2;
  for (const auto& [doubt, situation] : doubts) {
    if (left <= enough || timer_.events() > most_events) break;
    left -= doubt;
    if (situation->alone != nullptr) {
      situation->timing = timer_.amid(situation->calls, situation->first_seen);
    } else {
      timer_.refine(situation->timing.value(), situation->calls.front(), situation->first_seen);
    }
  }
  return left < 2 * enough;
}

}  // namespace fabsim
