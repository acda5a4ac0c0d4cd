#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "analysis/check/assumptions.hpp"
#include "analysis/check/usage.hpp"

namespace fabsim::check {

// NVIDIA's examples use DSCP 26, and a switch set up by them may map no other to priority 3.
int trafficClassFor(int priority) { return priority == 3 ? 106 : 32 * priority; }

Lossless losslessOf(const Usage& usage, std::size_t job) {
  Lossless state{-1, PrioritySet().set(), PrioritySet().set()};
  SwitchesOnPath switches(usage);
  for (const Stream& stream : usage.streams) {
    if (stream.job != job || !stream.path) continue;
    PrioritySet on_way = usage.cluster.settingsOf(stream.from).pfc & usage.cluster.settingsOf(stream.to).pfc;
    state.on_nics &= on_way;
    for (const int device : switches.of(*stream.path)) {
      state.on_switches &= usage.cluster.settingsOfSwitch(device).pfc.priorities;
      on_way &= usage.cluster.settingsOfSwitch(device).pfc.priorities;
    }
    // Where its streams differ, one that is lossy speaks for the job.
    if (state.priority < 0 || !on_way[stream.wire.priority]) state.priority = stream.wire.priority;
  }
  state.priority = std::max(state.priority, 0);
  // Factory equipment is known to have none.
  state.nics_assumed = state.on_nics.any() && isAssumed(usage.scenario, "hosts.nic.pfc");
  state.switches_assumed = state.on_switches.any() && !state.on_switches.all() &&
                           isAssumed(usage.scenario, "fabric.switch.pfc.priorities");
  return state;
}

int losslessPriority(const Lossless& state, MayChange may) {
  constexpr int kImpossible = std::numeric_limits<int>::max();
  constexpr int kEquipment = 2;  // against 1 for a traffic class, which interrupts no other job
  const auto work = [&](int priority) {
    const bool moves = priority != state.priority, nics = !state.on_nics[priority],
               switches = !state.on_switches[priority];
    if ((moves && !may.traffic_class) || (nics && !may.nics) || (switches && !may.switches))
      return kImpossible;
    // Priority 0 carries everything else, so it gets PFC only if the job cannot leave it.
    if (priority == 0 && (nics || switches)) return kImpossible;
    return (moves ? 1 : 0) + (nics && !state.nics_assumed ? kEquipment : 0) +
           (switches && !state.switches_assumed ? kEquipment : 0);
  };
  int best = state.priority;
  // The usual ones first. CNPs travel on 6.
  for (const int priority : {3, 4, 5, 2, 1, 7, 6, 0}) {
    if (work(priority) < work(best)) best = priority;
  }
  return best;
}

std::string losslessFix(const Usage& usage, const Stream& stream, const std::string& key) {
  const Lossless state = losslessOf(usage, stream.job);
  const bool has_dscp = gidOf(usage.cluster.settingsOf(stream.from), stream.transport).roce_version != 1;
  const int priority = losslessPriority(state, {.traffic_class = has_dscp});
  std::vector<std::string> sentences;
  if (priority != stream.wire.priority) {
    sentences.push_back(
        fmt::format("Set {}={}, which is priority {}{}.", key, trafficClassFor(priority), priority,
                    (state.on_nics & state.on_switches)[priority] ? " and has PFC at every hop" : ""));
    if (key.ends_with("NCCL_IB_TC") && isAssumed(usage.scenario, key))
      sentences.emplace_back("If the job already sets it, give its real value: none is assumed.");
  }
  const auto side = [&](PrioritySet has, bool assumed, const char* whose, const char* setting) {
    if (assumed) {
      sentences.push_back(
          fmt::format("The {}' PFC priorities are only assumed: give the real ones as {}, and turn {} on if "
                      "it is not among them.",
                      whose, setting, priority));
    } else if (!has[priority]) {
      sentences.push_back(
          fmt::format("Turn PFC on for priority {} on all {} on the way ({}, overrides included).", priority,
                      whose, setting));
    }
  };
  side(state.on_nics, state.nics_assumed, "NICs", "hosts.nic.pfc");
  side(state.on_switches, state.switches_assumed, "switches", "fabric.switch.pfc.priorities");
  if (!state.on_switches[priority] && !usage.scenario.fabric.switches.ecn)
    sentences.emplace_back("Turn ECN on with it.");
  if (!(state.on_nics & state.on_switches)[priority])
    sentences.emplace_back("Drain jobs before changing PFC: it takes links down.");
  return fmt::format("{}", fmt::join(sentences, " "));
}

Bytes pauseThreshold(const Switch& settings, Bytes all_headroom) {
  if (const auto* fixed = std::get_if<FixedThreshold>(&settings.pfc.threshold)) return fixed->xoff;
  const Bytes shared =
      settings.buffer - settings.pfc.headroom_pool.value_or(std::min(all_headroom, settings.buffer / 2));
  const double alpha = std::get<DynamicThreshold>(settings.pfc.threshold).alpha;
  return Bytes(std::llround(static_cast<double>(shared.count()) * alpha / (1 + alpha)));
}

Ecn ecnBeforePfc(const Switch& settings) {
  constexpr Ecn kCumulus{Bytes(150'000), Bytes(1'500'000), 1};  // its RoCE profile
  const Bytes xoff = pauseThreshold(settings, settings.buffer);
  // Assumed: the profile's proportions, ending where pauses begin.
  return kCumulus.kmin < xoff ? kCumulus : Ecn{xoff / 10, xoff, 1};
}

}  // namespace fabsim::check
