#pragma once

#include <map>
#include <span>
#include "models/shortcuts/connection_router.hpp"
#include "models/shortcuts/step/disturbances.hpp"
#include "models/workload/communicator_wiring.hpp"
#include "scenarios/step.hpp"

namespace fabsim {

// Equal for amounts that differ by less than a few percent, mostly.
std::int64_t roughly(double amount);

// One communicator of any job.
struct Source {
  std::size_t job = 0;
  const NcclJob* work = nullptr;
  const nccl::Communicator* communicator = nullptr;
  const ProcessGroups* groups = nullptr;
  std::int64_t turns = 0;  // the calls that it makes while the first job's step lasts
};

// What a communicator's traffic uses, by its largest call.
struct Footprint {
  using Loads = std::map<PortRef, double>;  // seconds on a link; zero for the inside of a device

  struct Group {
    Loads loads;
    std::set<std::size_t> equipment;  // its kinds of hosts and of paths
  };

  std::vector<Group> groups;
  std::size_t signature = 0;  // equal for communicators whose calls take equally long
  bool networked = false, disturbed = false;
  double luck = 0;  // the share by which the usual group's busiest link is less loaded than the worst's
  QueuePairCounts made_before;

  std::vector<int> neighbours;          // sources that share something with it
  std::map<int, std::size_t> overlaps;  // by neighbour; equal where they share alike
};

// Tells from the routes which communicators can slow each other, and which of their groups stand for the
// rest.
class Footprints {
 public:
  // If `every_port`, no group stands for another.
  Footprints(const Cluster& cluster, std::span<const Source> sources, const Disturbances& disturbances,
             bool every_port);

  const Footprint& operator[](int source) const { return footprints_[source]; }

  // The groups of each of these sources that it takes to time the first one's amid the others. Groups that
  // share something form a part, and of parts that are alike only the one with the busiest link is needed.
  std::vector<std::vector<std::size_t>> groupsToSimulate(std::span<const int> sources) const;

 private:
  Footprint trace(const Source& source, ConnectionRouter& router);
  void addLane(const RoutedLane& lane, bool loaded, Footprint::Group& group, Footprint& footprint) const;
  void findNeighbours();
  std::size_t classOfHost(int host);
  bool isUnique(int device) const { return every_port_ || disturbances_.touch(device); }

  const Cluster& cluster_;
  const Disturbances& disturbances_;
  bool every_port_;
  std::vector<Host> host_classes_;
  std::map<int, std::size_t> class_of_host_;
  std::vector<Footprint> footprints_;
};

}  // namespace fabsim
