#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "scenarios/measurements/measurement.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/used_hosts.hpp"

namespace fabsim::hwrun {

using Cores = std::bitset<1024>;

// Where the launcher put a rank.
struct RankLocation {
  std::string machine;
  Cores cores;  // that it may use

  static auto members(auto& self) { return std::tie(self.machine, self.cores); }
};

// On each host of a job that calls NCCL, as its scenario has them.
int processesOf(const Job& job);

// Which machine plays each of the scenario's hosts, and which rank leads each GPU.
class Placement {
 public:
  // With `shared`, each rank is a host, or a lone rank all of them.
  // The launch may cover the hosts of the jobs, all hosts, or `launched_for`, which must hold the first.
  // Throws InputError if the ranks do not fit the jobs.
  Placement(const Scenario& scenario, const std::vector<RankLocation>& locations, bool shared,
            std::vector<int> launched_for = {});

  bool shared() const { return shared_; }
  const std::vector<int>& usedHosts() const { return used_; }
  const std::string& machineOf(int host) const { return locations_[rankOf(host)].machine; }
  int rankOf(int host, int gpu = 0) const;

  // With shared hardware: how many hosts before this one are on its machine.
  int placeOnMachine(int host) const;
  bool onOneMachine() const { return placeOnMachine(used_.back()) + 1 == std::ssize(used_); }

  // What is allowed but could distort a measurement.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  struct HostRanks {
    std::vector<int> ranks;
    int gpus = 0;
    int processes = 0;  // that nccl-tests would be given for them
  };

  std::optional<int> turnOf(int host, std::size_t launched) const;
  void share();
  void matchMachines(const Scenario& scenario);
  void checkRankCounts();
  void checkCores(const Scenario& scenario);
  void checkGpus(const Scenario& scenario);

  std::vector<RankLocation> locations_;
  bool shared_;
  std::vector<HostRanks> hosts_;  // by host
  std::vector<int> used_, launched_for_;
  std::vector<Finding> findings_;
};

// Where the machines are not what the scenario says, and which of their GPUs are busy.
std::vector<Finding> findDifferences(const Scenario& scenario, const Placement& placement,
                                     const std::vector<inventory::Host>& machines);

// NCCL falls back to sockets without a word. The NICs' counters show it.
std::vector<Finding> checkRdmaWasUsed(const measured::Run& run);

}  // namespace fabsim::hwrun
