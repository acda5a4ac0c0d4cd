#include "models/nccl/route_packing.hpp"

#include <algorithm>
#include <numeric>

namespace fabsim::nccl {
namespace {

void addOnce(std::vector<int>& list, int item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

// The NICs to try for some GPUs: their own, then the others within reach, nearest first.
std::vector<int> nicsInOrder(const HostPaths& host, const std::vector<int>& gpus, Distance reach) {
  std::vector<int> nics;
  for (const int gpu : gpus) {
    for (const int nic : host.ownNics(gpu)) addOnce(nics, nic);
  }
  for (int distance = 0; distance <= static_cast<int>(reach); ++distance) {
    for (const int gpu : gpus) {
      for (int nic = 0; nic < host.nics(); ++nic) {
        if (static_cast<int>(host.toNic(gpu, nic).distance) == distance) addOnce(nics, nic);
      }
    }
  }
  return nics;
}

// A route as far as it has come.
struct Walk {
  int place = 0;                 // of its last GPU
  unsigned visited = 0;          // a bit a GPU
  int exits = 0;                 // paths taken to a NIC
  const Route* model = nullptr;  // whose order it follows, if any
};

class Packer {
 public:
  Packer(const HostPaths& host, const Goal& goal, const Rules& rules, int steps, Layout& best)
      : host_(host),
        goal_(goal),
        rules_(rules),
        best_(best),
        free_(host.capacities()),
        routes_(goal.max_routes),
        result_{false, steps} {
    if (!goal.networked) return;
    entry_nics_ =
        nicsInOrder(host, {bus_order_.gpus.begin(), bus_order_.gpus.begin() + host.gpus()}, rules.reach);
    for (int gpu = 0; gpu < host.gpus(); ++gpu) exit_nics_.push_back(nicsInOrder(host, {gpu}, rules.reach));
    for (int nic = 0; nic < host.nics(); ++nic) entry_gpus_.push_back(host.entryGpus(nic));
  }

  Packing run() {
    startRoute();
    return result_;
  }

 private:
  Route& route() { return routes_[finished_]; }
  const Route& previous() const { return routes_[finished_ - 1]; }
  bool isRing() const { return rules_.pattern == Pattern::Ring; }
  bool undoesCrossing() const { return isRing() && rules_.cross_nic && finished_ % 2 == 1; }
  bool stopped() const { return result_.complete || result_.steps_left == 0; }

  bool takeStep() {
    if (stopped()) return false;
    --result_.steps_left;
    return true;
  }

  // Returns whether the path's links still have room.
  bool charge(const Path& path, Bandwidth bandwidth) {
    bool fits = true;
    for (const Load& load : path.loads) {
      free_[load.link] -= static_cast<Bandwidth>(bandwidth * load.share);
      fits = fits && free_[load.link] >= 0;
    }
    return fits;
  }

  // Goes on with `walk` if the path has room, and afterwards gives the room back.
  void follow(const Path& path, Bandwidth bandwidth, const Walk& walk) {
    if (stopped()) return;
    hops_ += path.hops;
    if (charge(path, bandwidth)) advance(walk);
    charge(path, -bandwidth);
    hops_ -= path.hops;
  }

  // A tree uses each path both ways.
  bool withinReach(const Path& path, const Path& reverse) const {
    return path.distance <= rules_.reach && (isRing() || reverse.distance <= rules_.reach);
  }

  Walk startAt(int gpu, const Route* model) {
    route().gpus[0] = gpu;
    return {0, 1U << gpu, 0, model};
  }

  void startRoute() {
    if (goal_.networked) {
      startFromEachNic();
      return;
    }
    const Route& model = finished_ == 0 ? bus_order_ : previous();
    advance(startAt(model.gpus[0], &model));
    if (finished_ > 0 && rules_.same_order) return;
    for (int gpu = 0; gpu < host_.gpus(); ++gpu) advance(startAt(gpu, nullptr));
  }

  void startFromEachNic() {
    for (std::size_t i = 0; i < entry_nics_.size() && !stopped(); ++i) {
      const int nic = entry_nics_[(finished_ + i) % entry_nics_.size()];
      if (undoesCrossing() && nic != previous().exit_nic) continue;
      route().entry_nic = nic;
      if (finished_ > 0 && rules_.same_order) {
        enter(nic, previous().gpus[0], &previous());
      } else {
        for (const int gpu : entry_gpus_[nic]) enter(nic, gpu, nullptr);
      }
    }
  }

  void enter(int nic, int gpu, const Route* model) {
    const Path& path = host_.fromNic(nic, gpu);
    if (withinReach(path, host_.toNic(gpu, nic))) follow(path, rules_.inter, startAt(gpu, model));
  }

  void advance(const Walk& walk) {
    if (!takeStep()) return;
    const bool at_end = walk.place == host_.gpus() - 1;
    if (goal_.networked && mustExit(walk)) {
      leave(walk);
    } else if (!at_end) {
      moveOn(walk);
    } else if (!goal_.networked && isRing()) {
      closeRing(walk);
    } else {
      finishRoute();
    }
  }

  bool mustExit(const Walk& walk) const {
    if (rules_.pattern == Pattern::BalancedTree) return walk.place < 2 && walk.exits == walk.place;
    return walk.exits == 0 && walk.place == (isRing() ? host_.gpus() - 1 : 0);
  }

  bool mayLeaveBy(int nic, const Walk& walk) {
    if (walk.exits > 0) return nic == route().exit_nic;
    if (!rules_.cross_nic || rules_.pattern == Pattern::PlainTree) return nic == route().entry_nic;
    return !undoesCrossing() || nic == previous().entry_nic;
  }

  void leave(const Walk& walk) {
    const int gpu = route().gpus[walk.place];
    const Bandwidth bandwidth = rules_.pattern == Pattern::BalancedTree ? rules_.inter / 2 : rules_.inter;
    for (const int nic : exit_nics_[gpu]) {
      const Path& path = host_.toNic(gpu, nic);
      if (!mayLeaveBy(nic, walk) || !withinReach(path, host_.fromNic(nic, gpu))) continue;
      route().exit_nic = nic;
      follow(path, bandwidth, {walk.place, walk.visited, walk.exits + 1, walk.model});
    }
  }

  // Behind an NVSwitch a GPU talks only to its neighbours by number.
  void moveOn(const Walk& walk) {
    if (walk.model != nullptr) {
      moveTo(walk.model->gpus[walk.place + 1], walk);
      return;
    }
    const int gpu = route().gpus[walk.place];
    const int above = (gpu + 1) % host_.gpus();
    const int below = (gpu + host_.gpus() - 1) % host_.gpus();
    const bool below_first = isRing();
    moveTo(below_first ? below : above, walk);
    if (above != below && rules_.pattern != Pattern::PlainTree) moveTo(below_first ? above : below, walk);
  }

  void moveTo(int gpu, const Walk& walk) {
    if ((walk.visited >> gpu & 1U) != 0) return;
    route().gpus[walk.place + 1] = gpu;
    follow(host_.between(route().gpus[walk.place], gpu), rules_.intra,
           {walk.place + 1, walk.visited | 1U << gpu, walk.exits, walk.model});
  }

  void closeRing(const Walk& walk) {
    const Path& path = host_.between(route().gpus[walk.place], route().gpus[0]);
    hops_ += path.hops;
    if (charge(path, rules_.intra)) finishRoute();
    charge(path, -rules_.intra);
    hops_ -= path.hops;
  }

  void finishRoute() {
    if (!takeStep()) return;
    ++finished_;
    if (beatsBest()) {
      best_ = {rules_, {routes_.begin(), routes_.begin() + finished_}, hops_};
      result_.complete = finished_ == goal_.max_routes;
    }
    if (finished_ < goal_.max_routes) startRoute();
    --finished_;
  }

  bool beatsBest() const {
    if (finished_ < goal_.min_routes) return false;
    const Bandwidth gain = finished_ * rules_.intra - best_.count() * best_.rules.intra;
    if (gain != 0) return gain > 0;
    return rules_.pattern == best_.rules.pattern && rules_.cross_nic == best_.rules.cross_nic &&
           hops_ < best_.hops;
  }

  const HostPaths& host_;
  const Goal& goal_;
  const Rules& rules_;
  Layout& best_;
  const Route bus_order_ = routeInBusOrder();
  std::vector<int> entry_nics_;
  std::vector<std::vector<int>> exit_nics_, entry_gpus_;
  std::vector<Bandwidth> free_;
  std::vector<Route> routes_;
  int finished_ = 0;
  int hops_ = 0;
  Packing result_;
};

}  // namespace

Route routeInBusOrder() {
  Route route;
  std::iota(route.gpus.begin(), route.gpus.end(), 0);
  return route;
}

Packing packRoutes(const HostPaths& host, const Goal& goal, const Rules& rules, int steps, Layout& best) {
  return Packer(host, goal, rules, steps, best).run();
}

}  // namespace fabsim::nccl
