#include "models/nccl/channel_search.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "models/nccl/environment.hpp"
#include "models/nccl/generation.hpp"

namespace fabsim::nccl {
namespace {

// NCCL bounds its search by steps, not by the clock, so the result is repeatable.
constexpr int kStepsInAll = 1 << 19;
constexpr int kStepsInSameOrder = 1 << 8;
constexpr int kStepsInAnyOrder = 1 << 14;

int stepsFor(const Rules& rules) { return rules.same_order ? kStepsInSameOrder : kStepsInAnyOrder; }

// Looks for the layout with the most bandwidth: from the fastest speed down, and at each speed from the
// strictest rules to the loosest. Each `try` function returns whether the search is over.
class Search {
 public:
  Search(const HostPaths& host, const Goal& goal, Pattern pattern)
      : host_(host), goal_(goal), pattern_(pattern) {
    const Generation& generation = generationOf(host.shape().compute_capability);
    speeds_ = goal.networked ? generation.speeds_networked : generation.speeds_alone;
    surveyPaths();
  }

  Layout run() {
    descend();
    if (!found()) return lastResort();
    splitFastRoutes();
    climb();
    return best_;
  }

 private:
  bool found() const { return !best_.routes.empty(); }
  bool hopperOrLater() const { return host_.shape().compute_capability >= 90; }
  const Path& acrossGpus() const { return host_.between(0, host_.gpus() - 1); }

  void surveyPaths() {
    if (!goal_.networked) {
      widest_path_ = acrossGpus().bandwidth;
      distances_ = {Distance::OneSwitch};
      return;
    }
    for (int gpu = 0; gpu < host_.gpus(); ++gpu) {
      for (int nic = 0; nic < host_.nics(); ++nic) {
        widest_path_ = std::max(widest_path_, host_.toNic(gpu, nic).bandwidth);
        distances_.insert(host_.toNic(gpu, nic).distance);
      }
    }
  }

  bool couldFit(Bandwidth speed) const {
    // A chain has one hop fewer than it has GPUs.
    const int hops = pattern_ == Pattern::Ring ? host_.gpus() : std::max(host_.gpus() - 1, 1);
    return speed <= widest_path_ && speed * goal_.min_routes * hops <= host_.gpuBandwidth() * host_.gpus();
  }

  void descend() {
    for (const Bandwidth speed : speeds_) {
      if (!couldFit(speed) && speed != speeds_.back()) continue;
      const bool under_half_the_best = found() && 100 * speed <= 49 * best_.rules.inter;
      if (under_half_the_best || trySpeed(speed)) return;
    }
  }

  bool trySpeed(Bandwidth speed) {
    Rules rules{.pattern = pattern_, .intra = speed, .inter = speed, .between_gpus = acrossGpus().distance};
    if (tryEachReach(rules)) return true;
    rules.cross_nic = true;
    return host_.nics() > 1 && pattern_ != Pattern::PlainTree && tryEachReach(rules);
  }

  // A path through a CPU is taken only when nothing nearer has worked.
  bool tryEachReach(Rules rules) {
    for (rules.reach = *distances_.begin();;
         rules.reach = static_cast<Distance>(static_cast<int>(rules.reach) + 1)) {
      if (tryEachPattern(rules)) return true;
      if (!found()) chargeForLooserGpuPaths(rules);
      if (rules.reach == *distances_.rbegin()) return false;
      if (found() && rules.reach >= std::max(best_.rules.reach, Distance::Relayed)) return false;
    }
  }

  // NCCL next allows ever longer paths between GPUs. Behind an NVSwitch there are none, but it spends steps.
  void chargeForLooserGpuPaths(const Rules& rules) {
    if (!goal_.networked) return;
    for (int i = static_cast<int>(rules.between_gpus); i < static_cast<int>(rules.reach); ++i)
      tryEachPattern(rules);
  }

  bool tryEachPattern(Rules rules) {
    if (tryEachOrder(rules)) return true;
    if (pattern_ != Pattern::BalancedTree || !hopperOrLater()) return false;
    rules.pattern = Pattern::PlainTree;
    return tryEachOrder(rules);
  }

  bool tryEachOrder(Rules rules) {
    Packing packing;
    for (const bool same_order : {true, false}) {
      rules.same_order = same_order;
      packing = packOnce(rules);
      if (packing.complete || best_.count() * best_.rules.inter >= host_.gpuBandwidth()) return true;
    }
    steps_left_ -= kStepsInSameOrder + kStepsInAnyOrder - packing.steps_left;
    return steps_left_ < 0 && found();
  }

  // Rules that admit the same paths give the same packing, which need not be done twice.
  Packing packOnce(const Rules& rules) {
    Rules in_effect = rules;
    in_effect.reach = *std::prev(distances_.upper_bound(rules.reach));
    if (rules.reach >= Distance::Cpu) in_effect.reach = rules.reach;
    const auto [entry, is_new] = packed_.try_emplace(in_effect);
    if (is_new) entry->second = packRoutes(host_, goal_, rules, stepsFor(rules), best_);
    return entry->second;
  }

  Layout lastResort() const {
    constexpr Bandwidth kTokenSpeed = 100;
    return {{pattern_, kTokenSpeed, kTokenSpeed, Distance::Sockets, Distance::Sockets},
            {routeInBusOrder()},
            0,
            true};
  }

  // One thread block cannot drive a fast route, so two share it.
  void splitFastRoutes() {
    const int count = best_.count();
    if (best_.rules.intra < 25'000) return;
    if (host_.shape().compute_capability > 80 && best_.rules.intra < 50'000 && count > 4) return;
    best_.routes.resize(std::min(2 * count, goal_.max_routes));
    std::copy(best_.routes.begin(), best_.routes.end() - count, best_.routes.begin() + count);
    if (best_.count() > count) best_.rules.intra = best_.rules.inter = best_.rules.inter / 2;
  }

  // With the number of routes settled, a ring may still go faster, and a tree faster inside the host.
  void climb() {
    goal_.min_routes = best_.count();
    Rules rules = best_.rules;
    auto speed = std::lower_bound(speeds_.begin(), speeds_.end() - 1, rules.inter, std::greater());
    rules.intra = rules.inter = *speed;
    while (speed != speeds_.begin()) {
      const bool ring = pattern_ == Pattern::Ring;
      if (!ring && (rules.intra != best_.rules.intra || rules.intra >= 2 * rules.inter)) return;
      rules.intra = *--speed;
      if (ring) rules.inter = rules.intra;
      const Packing packing = packRoutes(host_, goal_, rules, stepsFor(rules), best_);
      if (!packing.complete && packing.steps_left == 0) return;
    }
  }

  const HostPaths& host_;
  Goal goal_;
  Pattern pattern_;
  std::vector<Bandwidth> speeds_;
  Bandwidth widest_path_ = 0;
  std::set<Distance> distances_;  // of the paths from GPUs to NICs
  std::map<Rules, Packing> packed_;
  int steps_left_ = kStepsInAll;
  Layout best_;
};

}  // namespace

HostPlan planHost(const HostShape& shape, bool networked) {
  HostPlan plan{HostPaths(shape), {}, {}};
  // Half of the channels are kept for the second tree.
  plan.ring = Search(plan.paths, {networked, 1, kMaxChannels / 2}, Pattern::Ring).run();
  const Pattern tree = shape.gpus_used == 1 ? Pattern::PlainTree : Pattern::BalancedTree;
  plan.tree = Search(plan.paths, {networked, plan.ring.count(), plan.ring.count()}, tree).run();
  return plan;
}

}  // namespace fabsim::nccl
