#include "hwrun/run/placement.hpp"

#include <algorithm>
#include <set>

#include "hwrun/probe/wording.hpp"

namespace fabsim::hwrun {
namespace {

std::string shortName(const std::string& name) { return input::lowered(name.substr(0, name.find('.'))); }

}  // namespace

int processesOf(const Job& job) {
  const auto* collective = std::get_if<CollectiveJob>(&job.work);
  return ncclJobOf(job)->gpus / (collective != nullptr ? collective->gpus_per_process : 1);
}

Placement::Placement(const Scenario& scenario, const std::vector<RankLocation>& locations, bool shared,
                     std::vector<int> launched_for)
    : locations_(locations),
      shared_(shared),
      hosts_(scenario.hosts.size()),
      used_(hostsOf(scenario)),
      launched_for_(std::move(launched_for)) {
  for (const Job& job : scenario.jobs) {
    const NcclJob* nccl = ncclJobOf(job);
    if (nccl == nullptr) continue;
    if (shared && nccl->gpus > 1)
      scenario.source.refuse(job.key + ".gpus", "--share-gpu makes each rank a host, so this must be 1");
    for (const int host : nccl->hosts) {
      hosts_[host].gpus = std::max(hosts_[host].gpus, nccl->gpus);
      hosts_[host].processes = std::max(hosts_[host].processes, processesOf(job));
    }
  }
  if (shared) {
    share();
  } else {
    matchMachines(scenario);
    checkRankCounts();
  }
  checkCores(scenario);
  checkGpus(scenario);
}

// A host's place in rank order among so many. Absent if that number fits nothing.
std::optional<int> Placement::turnOf(int host, std::size_t launched) const {
  if (launched == hosts_.size()) return host;
  for (const std::vector<int>* hosts : {&used_, &launched_for_}) {
    if (launched == hosts->size())
      return static_cast<int>(std::ranges::lower_bound(*hosts, host) - hosts->begin());
  }
  return std::nullopt;
}

void Placement::share() {
  if (locations_.size() != 1 && !turnOf(used_.front(), locations_.size())) {
    throw InputError(fmt::format(
        "the jobs use {} hosts, and with shared hardware each is one rank, but there are {} ranks",
        used_.size(), locations_.size()));
  }
  for (const int host : used_)
    hosts_[host].ranks = {locations_.size() == 1 ? 0 : turnOf(host, locations_.size()).value()};
}

void Placement::matchMachines(const Scenario& scenario) {
  std::vector<std::string> machines;  // by their first rank
  std::map<std::string, std::vector<int>> ranks;
  std::map<std::string, std::string> by_short_name;
  for (int rank = 0; rank < std::ssize(locations_); ++rank) {
    const std::string& machine = locations_[rank].machine;
    if (!ranks.contains(machine)) machines.push_back(machine);
    ranks[machine].push_back(rank);
    by_short_name[shortName(machine)] = machine;
  }
  if (!turnOf(used_.front(), machines.size())) {
    throw InputError(fmt::format("the jobs use {} hosts, but the ranks are on {} ({}); {}", used_.size(),
                                 machines.size(), someOf(machines),
                                 machines.size() == 1
                                     ? "use mpirun or srun, or --share-gpu to play all hosts on one"
                                     : "change the launcher's hosts or the jobs'"));
  }
  std::set<std::string> named;
  for (const int host : used_) {
    if (const auto match = by_short_name.find(shortName(scenario.hosts[host].name));
        match != by_short_name.end())
      named.insert(match->second);
  }
  const bool by_name = named.size() == used_.size();
  for (const int host : used_) {
    hosts_[host].ranks = ranks[by_name ? by_short_name[shortName(scenario.hosts[host].name)]
                                       : machines[turnOf(host, machines.size()).value()]];
  }
  if (const std::string& first = scenario.hosts[used_.front()].name;
      !by_name && first != fmt::format("host{}", used_.front())) {
    findings_.push_back({"hosts-in-rank-order", Severity::Warning, "hosts.names",
                         fmt::format("Not all of the scenario's host names were found, so machines play them "
                                     "in rank order: {} is {}.",
                                     first, machineOf(used_.front())),
                         ""});
  }
}

// Launchers like to start as many ranks everywhere, so a host that needs fewer may have as many as the rest.
void Placement::checkRankCounts() {
  if (locations_.size() == 1) return;
  int most = 0;
  for (const HostRanks& on_host : hosts_) most = std::max(most, on_host.processes);
  std::vector<std::string> wrong;
  std::map<std::size_t, std::vector<std::string>> by_count;
  for (const int host : used_) {
    const HostRanks& on_host = hosts_[host];
    const auto count = std::ssize(on_host.ranks);
    by_count[count].push_back(machineOf(host));
    if (on_host.processes > 0 && count != on_host.processes && count != most)
      wrong.push_back(fmt::format("{} has {} and needs {}", machineOf(host), count, on_host.processes));
  }
  if (!wrong.empty())
    throw InputError("the number of ranks is wrong, at one a GPU or as -g says: " + someOf(wrong));
  if (by_count.size() == 1) return;
  std::string message = "Hosts have different numbers of ranks:";
  for (const auto& [count, machines] : by_count)
    message += fmt::format(" {} on {};", count, someOf(machines));
  message.back() = '.';
  findings_.push_back({"uneven-ranks", Severity::Warning, "hosts", message, ""});
}

// NCCL spins in two threads for each GPU, and flows in one.
void Placement::checkCores(const Scenario& scenario) {
  std::vector<int> threads(locations_.size());
  for (const Job& job : scenario.jobs) {
    if (const NcclJob* nccl = ncclJobOf(job)) {
      for (const int host : nccl->hosts) {
        for (int gpu = 0; gpu < nccl->gpus; ++gpu) threads[rankOf(host, gpu)] += 2;
      }
    } else {
      for (const int host : hostsOf(job)) ++threads[rankOf(host)];
    }
  }
  // Ranks that are not bound each see many cores, but the same ones.
  std::map<std::string, std::vector<std::size_t>> neighbours;
  for (std::size_t rank = 0; rank < locations_.size(); ++rank)
    neighbours[locations_[rank].machine].push_back(rank);
  for (std::size_t rank = 0; rank < locations_.size(); ++rank) {
    const auto& [machine, cores] = locations_[rank];
    std::size_t busy = 0;
    for (const std::size_t other : neighbours[machine]) {
      if ((locations_[other].cores & ~cores).none()) busy += threads[other];
    }
    if (busy <= cores.count()) continue;
    findings_.push_back(
        {"few-cores", Severity::Warning, "jobs",
         fmt::format("The {} cores of rank {} on {} have {} busy threads, which makes times too long.",
                     cores.count(), rank, machine, busy),
         "Allow two cores a GPU: mpirun --bind-to none, or srun --cpus-per-task."});
    return;
  }
}

// Every job that calls NCCL uses the first GPU of its hosts.
void Placement::checkGpus(const Scenario& scenario) {
  std::map<int, const Job*> users;
  for (const Job& job : scenario.jobs) {
    const NcclJob* nccl = ncclJobOf(job);
    if (nccl == nullptr) continue;
    for (const int host : nccl->hosts) {
      const Job* first = users.emplace(host, &job).first->second;
      if (first == &job) continue;
      findings_.push_back(
          {"shared-gpu", Severity::Warning, job.key + ".hosts",
           fmt::format(
               "{} and {} use one GPU of {}. Without MPS they take turns on it, which the model omits.",
               first->name, job.name, machineOf(host)),
           "Give them different hosts, or make the background flows."});
      return;
    }
  }
}

int Placement::rankOf(int host, int gpu) const {
  const HostRanks& on_host = hosts_.at(host);
  return on_host.ranks.at(on_host.ranks.size() == 1 || gpu == 0 ? 0 : gpu * on_host.processes / on_host.gpus);
}

int Placement::placeOnMachine(int host) const {
  return static_cast<int>(std::ranges::count_if(
      used_, [&](int other) { return other < host && machineOf(other) == machineOf(host); }));
}

}  // namespace fabsim::hwrun
