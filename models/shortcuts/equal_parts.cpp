#include "models/shortcuts/equal_parts.hpp"

#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "models/shortcuts/connection_router.hpp"
#include "models/shortcuts/partial_call.hpp"
#include "models/workload/communicator_layout.hpp"

namespace fabsim {
namespace {

// An NVLS operation's work, by the positions of its trays among the job's hosts.
struct EqualTrays {
  const Scenario& scenario;
  const NcclJob& job;
  const nccl::Connections& connections;
  const nccl::Operation& operation;
  std::vector<bool> kept = std::vector<bool>(job.hosts.size());

  int rackOf(int position) const { return domainOf(scenario.hosts, job.hosts[position]); }
  bool isKept(int rank) const { return kept[placeOf(job, rank).position]; }
  bool isHead(const nccl::Worker& worker) const { return !operation.step(worker, 0).deals; }

  // A head waits behind all that its own NVLinks carry, so trays with one are kept first.
  int keepOneOfEachKind(bool heads) {
    std::map<int, std::pair<bool, std::set<int>>> trays;  // whether it has a head, and its GPUs
    for (const nccl::Worker& worker : operation.workers()) {
      if (worker.channel > 0) break;
      auto& [has_head, gpus] = trays[placeOf(job, worker.rank).position];
      has_head |= isHead(worker);
      gpus.insert(placeOf(job, worker.rank).gpu);
    }
    std::vector<Gpu> models;
    std::set<std::tuple<int, std::set<int>, std::size_t>> kinds;
    int left_out = 0;
    for (const bool has_head : {true, false}) {
      for (const auto& [position, tray] : trays) {
        if (tray.first != has_head) continue;
        const std::size_t model = kindAmong(models, equipmentOf(scenario.hosts[job.hosts[position]]).gpu);
        kept[position] = kinds.emplace(rackOf(position), tray.second, model).second || (has_head && !heads);
        left_out += !kept[position] && has_head == heads ? 1 : 0;
      }
    }
    return left_out;
  }

  // The kept trays' links carry as much as before, because a kept head takes over what the others did on
  // them: those of its channel and rack that likewise sum, or multicast.
  std::vector<nccl::Worker> keptWorkers() const {
    const auto inside = [&](int index) { return !connections[index].network; };
    std::vector<nccl::Worker> workers;
    std::map<std::tuple<int, int, bool, bool>, std::size_t> firsts;
    for (const bool own : {true, false}) {
      for (const nccl::Worker& worker : operation.workers()) {
        if (isKept(worker.rank) != own) continue;
        if (own) workers.push_back(worker);
        if (!isHead(worker)) continue;
        const std::tuple duty(worker.channel, rackOf(placeOf(job, worker.rank).position),
                              std::ranges::any_of(worker.inputs, inside),
                              std::ranges::any_of(worker.outputs, inside));
        if (own) firsts.try_emplace(duty, workers.size() - 1);
        nccl::Worker& head = own ? workers.back() : workers[firsts.at(duty)];
        if (own) head.inputs = head.outputs = {};
        std::ranges::copy_if(worker.inputs, std::back_inserter(head.inputs), [&](int index) {
          return inside(index) ? isKept(connections[index].from) : own;
        });
        std::ranges::copy_if(worker.outputs, std::back_inserter(head.outputs),
                             [&](int index) { return inside(index) ? isKept(connections[index].to) : own; });
      }
    }
    return workers;
  }
};

// Workers that depend on each other belong to one rail, which goes by the GPU that they first receive on from
// the network: a channel's, or a send and its receive. Where every channel uses every rail, a GPU's do.
struct RailOf {
  const NcclJob& job;
  const nccl::Connections& connections;
  bool by_gpu = false, by_receiver = false;
  std::map<int, int> of_channel{};

  int operator()(int receiver, int channel) const {
    return by_gpu || by_receiver ? placeOf(job, receiver).gpu : of_channel.at(channel);
  }
  int operator()(const nccl::Worker& worker) const {
    const bool sends = by_receiver && !worker.outputs.empty();
    return (*this)(sends ? connections[worker.outputs.front()].to : worker.rank, worker.channel);
  }
};

class RailComparison {
 public:
  RailComparison(const Trials& trials, const nccl::Operation& operation)
      : trials_(trials), operation_(operation), links_(trials.cluster.topology().devices.size()) {}

  std::optional<EqualRails> equalRails() {
    // NCCL gives the last channels a little less. A link with half a NIC's load holds nobody up (assumed).
    constexpr double kLeastShare = 0.97, kLightLoad = 0.5;
    if (!loadLinks()) return std::nullopt;
    bool meet = false;
    for (const std::map<int, LinkLoad>& ports : links_) {
      for (const auto& [port, load] : ports) {
        if (std::popcount(load.rails) > 1 && load.seconds > kLightLoad * at_nics_ * (1 + 1e-9))
          return std::nullopt;
        meet |= std::popcount(load.rails) > 1;
        Rail& rail = rails_[std::countr_zero(load.rails)];
        rail.busiest = std::max(rail.busiest, load.seconds);
      }
    }
    const auto worst = std::ranges::max_element(rails_, {}, &Rail::busiest);
    for (const Rail& rail : rails_) {
      if (rail.bytes == 0 || rail.pattern != worst->pattern ||
          std::min(rail.bytes, worst->bytes) < kLeastShare * std::max(rail.bytes, worst->bytes))
        return std::nullopt;
    }
    const RailSubset kept{static_cast<int>(worst - rails_.begin()), rail_of_.by_gpu};
    const auto keeps = [of = rail_of_, kept](const nccl::Worker& worker) { return of(worker) == kept.gpu; };
    return withOneHead({trials_.withCosts({partOf({operation_}, {.keeps = keeps}), {}, kept}), job_.gpus,
                        meet, worst->busiest > at_nics_});
  }

 private:
  struct Rail {
    std::size_t pattern = 0;  // in any order: what its GPUs do, and who sends to whom over what links
    double bytes = 0;
    double busiest = 0;  // of its links
  };
  // Seconds of sending, on a link or on the links that packets are spread over.
  struct LinkLoad {
    double seconds = 0;
    std::uint64_t rails = 0;
  };
  enum class Use { NvLinkOut, NvLinkIn, Sends, Receives };

  void addUse(int rank, int gpu, Use use) {
    rails_[gpu].pattern += boost::hash_value(std::pair(placeOf(job_, rank).position, use));
  }

  // A bundle has one entry. An all-to-all's many connections carry alike, and have one for each part.
  double& bytesOf(int index) {
    if (!connections_.isComputed(index)) return bytes_[linkOf(connections_[index], index)];
    return bytes_[-1 - connections_.pairOf(communicator_.groups.front().peers, index).part];
  }

  bool isBeside(NicRef nic, int gpu) const {
    const Host& host = trials_.scenario.hosts[nic.host];
    const Nic& card = host.nics[nic.nic];
    // On a Grace, each GPU has its own C2C link and each NIC its own slot.
    if (host.cpu == CpuVendor::Grace && !card.pcie_switch) return card.numa == host.gpu_numa[gpu];
    return card.pcie_switch == gpu / host.gpus_per_pcie_switch;
  }

  // False if it uses something inside a host that rails share.
  bool addOutput(const nccl::Worker& worker, std::size_t output) {
    const int index = worker.outputs[output];
    const nccl::Connection& connection = connections_[index];
    const int from = placeOf(job_, connection.from).gpu, to = placeOf(job_, connection.to).gpu;
    addUse(connection.to, to, connection.network ? Use::Receives : Use::NvLinkIn);
    if (!connection.network || connection.network->proxy_gpu != from)
      addUse(connection.from, from, Use::NvLinkOut);
    if (!connection.network)
      return connection.via != nccl::Via::Pcie && connection.via != nccl::Via::SharedMemory;
    const nccl::NetworkPath& path = *connection.network;
    addUse(connection.from, path.proxy_gpu, Use::Sends);
    rail_of_.of_channel.try_emplace(connection.channel, to);
    double& bytes = bytesOf(index);
    bytes = (connections_.isComputed(index) ? 0 : bytes) + bytesOn(operation_, worker, output);
    const auto beside = [&](const std::pair<NicRef, NicRef>& nics) {
      return isBeside(nics.first, path.proxy_gpu) && isBeside(nics.second, to);
    };
    return !path.reduction && !path.from_staged && !path.to_staged && (!rail_of_.by_gpu || from == to) &&
           std::ranges::all_of(partsOf(trials_.scenario, job_, connection, path), beside);
  }

  // False if they share more than links, or if only a simulation shows where their flowlets collide.
  bool loadLinks() {
    for (const nccl::Worker& worker : operation_.workers()) {
      for (std::size_t i = 0; i < worker.outputs.size(); ++i) {
        if (!addOutput(worker, i)) return false;
      }
    }
    ConnectionRouter router(trials_.cluster);
    for (int i = 0; i < std::ssize(connections_); ++i) {
      const nccl::Connection& connection = connections_[i];
      if (!connection.network || connection.network->bundled_with) continue;
      double bytes = bytesOf(i);
      if (connections_.isComputed(i)) bytes *= static_cast<double>(connections_.bundleOf(i).size());
      const auto lanes = router.route(job_, communicator_, connection, operation_.keepsOrder(), bytes);
      if (!lanes) return false;
      for (const RoutedLane& lane : *lanes) {
        if (trials_.scenario.fabric.routing == Routing::Flowlet && lane.hops.size() > 2) return false;
        loadPath(lane, rail_of_(connection.to, connection.channel));
      }
    }
    return true;
  }

  void loadPath(const RoutedLane& lane, int rail) {
    for (const RoutedLane::Hop& hop : lane.hops) {
      LinkLoad& load = links_[hop.link.device][hop.link.port];
      load = {load.seconds + hop.seconds, load.rails | std::uint64_t{1} << rail};
      double& busiest = hop.at_nic ? at_nics_ : between_switches_;
      busiest = std::max(busiest, load.seconds);
    }
    const std::tuple path(lane.way.out.device, lane.way.in.device, lane.equipment);
    rails_[rail].pattern += boost::hash_value(path);
    rails_[rail].bytes += lane.bytes;
  }

  // In NVLSTree a rail has a head on each of several trays of a rack. If it still exceeds the budget, one
  // stands for them where they are alike, and the uplinks that they share have time to spare.
  EqualRails withOneHead(EqualRails rails) const {
    constexpr double kLightLoad = 2.0 / 3, kError = 0.02;  // of the least time that it takes; both assumed
    if (operation_.algorithm() != nccl::Algorithm::NvlsTree || rails.one.budgets <= 1) return rails;
    const Scenario& scenario = trials_.scenario;
    const Host first = equipmentOf(scenario.hosts[job_.hosts.front()]);
    const Time on_nvlink = transferTime(operation_.size(), first.gpu.nvlink_rate * first.gpu.nvlinks);
    const double least = std::max(toMicroseconds(on_nvlink) / first.gpu.nvls_efficiency / 1e6, at_nics_);
    if (between_switches_ > kLightLoad * least ||
        !std::holds_alternative<ClosTopology>(scenario.fabric.topology) ||
        !scenario.fabric.link_overrides.empty() || !scenario.fabric.overridden_switches.empty() ||
        std::ranges::any_of(job_.hosts, [&](int host) { return equipmentOf(scenario.hosts[host]) != first; }))
      return rails;
    const int left_out = leaveOutEqualTrays(scenario, job_, communicator_, rails.one.call, /*heads=*/true);
    if (left_out == 0) return rails;
    const int heads = 1 + left_out / communicator_.groups.front().agreement.hosts;
    return {trials_.withCosts(rails.one), rails.count * heads, rails.meet, rails.collide, kError};
  }

  const Trials& trials_;
  const nccl::Operation& operation_;
  const CollectiveJob& job_ = *trials_.job;
  const nccl::Communicator& communicator_ = trials_.cluster.communicator(0);
  const nccl::Connections& connections_ = communicator_.connections;
  RailOf rail_of_{job_, connections_, communicator_.groups.front().heads.contains(operation_.algorithm()),
                  operation_.algorithm() == nccl::Algorithm::Peers};
  std::vector<Rail> rails_ = std::vector<Rail>(job_.gpus);
  std::vector<std::map<int, LinkLoad>> links_;  // by device and port
  std::unordered_map<int, double> bytes_;
  double at_nics_ = 0, between_switches_ = 0;  // on the busiest such link
};

}  // namespace

bool hasEqualRails(const Host& host, int gpus) {
  if (host.acs || !host.gpu.nvlink_mesh.empty() || std::ssize(host.nics) < gpus) return false;
  return std::all_of(host.nics.begin(), host.nics.end(), [&](Nic nic) {
    const Nic& first = host.nics.front();
    std::tie(nic.name, nic.ip) = std::tie(first.name, first.ip);
    std::tie(nic.numa, nic.pcie_switch) = std::tie(first.numa, first.pcie_switch);
    return nic == first && nic.ports == nic.planes && pcieRate(nic.pcie) <= pcieRate(host.gpu_pcie);
  });
}

Host equipmentOf(Host host) {
  host.name.clear();
  host.tray = 0;
  host.gpu.compute = {};
  for (Nic& nic : host.nics) nic.ip = 0;
  return host;
}

int leaveOutEqualTrays(const Scenario& scenario, const NcclJob& job, const nccl::Communicator& communicator,
                       CollectiveCall& call, bool heads) {
  if (!joinsHostsByNvLink(communicator)) return 0;
  int most = 0;
  for (nccl::Operation& operation : call) {
    if (operation.algorithm() != nccl::Algorithm::Nvls && operation.algorithm() != nccl::Algorithm::NvlsTree)
      continue;
    EqualTrays trays{scenario, job, communicator.connections, operation};
    const int left_out = trays.keepOneOfEachKind(heads);
    if (left_out > 0) operation = partOf({operation}, {.workers = trays.keptWorkers()}).front();
    most = std::max(most, left_out);
  }
  return most;
}

std::optional<EqualRails> findEqualRails(const Trials& trials, const SimulationPlan& all) {
  const Scenario& scenario = trials.scenario;
  const auto alike = [&](int host) { return hasEqualRails(scenario.hosts[host], trials.job->gpus); };
  // Counters and series are of every port. LL goes through host memory, on links that rails share.
  if (all.call.size() != 1 || trials.precision.tolerance == 0 || trials.options.port_counters ||
      trials.options.sample_interval || all.call.front().protocol() == nccl::Protocol::LL ||
      trials.job->gpus < 2 || !trials.job->shares.even() || scenario.jobs.size() > 1 ||
      !scenario.faults.empty() || !std::ranges::all_of(trials.job->hosts, alike))
    return std::nullopt;
  return RailComparison(trials, all.call.front()).equalRails();
}

}  // namespace fabsim
