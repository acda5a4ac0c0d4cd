#include "models/shortcuts/equal_rails.hpp"

#include <boost/container_hash/hash.hpp>

#include "models/cluster/nic_paths.hpp"
#include "models/workload/communicator_wiring.hpp"
#include "scenarios/ranks.hpp"

namespace fabsim {
namespace {

// Equal NICs, each reaching its GPUs through their own PCIe switch alone.
bool hasEqualRails(const Host& host, int gpus) {
  if (host.acs || !host.gpu.nvlink_mesh.empty() || std::ssize(host.nics) < gpus) return false;
  return std::all_of(host.nics.begin(), host.nics.end(), [&](Nic nic) {
    const Nic& first = host.nics.front();
    nic.name = first.name;
    nic.ip = first.ip;
    nic.numa = first.numa;
    nic.pcie_switch = first.pcie_switch;
    return nic == first && nic.ports == 1 && pcieRate(nic.pcie) <= pcieRate(host.gpu_pcie);
  });
}

// Workers that depend on each other belong to one rail, which goes by the GPU that they first receive on from
// the network: a channel's, or a send and its receive. Where every channel uses every rail, a GPU's do.
class RailComparison {
 public:
  RailComparison(const Cluster& cluster, const CollectiveJob& job, const nccl::Operation& operation)
      : cluster_(cluster),
        topology_(cluster.topology()),
        job_(job),
        communicator_(cluster.communicator(0)),
        operation_(operation),
        by_gpu_(communicator_.groups.front().heads.contains(operation.algorithm())),
        by_receiver_(operation.algorithm() == nccl::Algorithm::Peers),
        spreads_((cluster.scenario().fabric.routing == Routing::Adaptive ||
                  cluster.scenario().fabric.routing == Routing::Spray) &&
                 !operation.keepsOrder()),
        rails_(job.gpus),
        uses_(rankCount(job)),
        bytes_(communicator_.connections.size()),
        links_(topology_.devices.size()) {}

  std::optional<EqualRails> equalRails() {
    for (const nccl::Worker& worker : operation_.workers()) {
      for (std::size_t i = 0; i < worker.outputs.size(); ++i) {
        if (!addOutput(worker, i)) return std::nullopt;
      }
    }
    for (int rank = 0; rank < rankCount(job_); ++rank) {
      if (uses_[rank] != uses_[rankAt(job_, placeOf(job_, rank).position, 0)]) return std::nullopt;
    }
    return loadLinks() ? compareRails() : std::nullopt;
  }

 private:
  struct Rail {
    double bytes = 0;
    std::size_t pattern = 0;  // who sends to whom and over what links, in any order
    double busiest = 0;       // of its links
  };
  // Seconds of sending, on a link or on the links that packets are spread over.
  struct LinkLoad {
    double seconds = 0;
    std::uint64_t rails = 0;
  };
  enum Use { NvLinkOut, NvLinkIn, Sends, Receives, UseCount };

  int gpuOf(int rank) const { return placeOf(job_, rank).gpu; }

  bool isBeside(NicRef nic, int gpu) const {
    const Host& host = cluster_.scenario().hosts[nic.host];
    return host.nics[nic.nic].pcie_switch == gpu / host.gpus_per_pcie_switch;
  }

  int railOf(const nccl::Connection& connection) const {
    return by_gpu_ || by_receiver_ ? gpuOf(connection.to) : rail_of_channel_.at(connection.channel);
  }

  int railOf(const nccl::Worker& worker) const {
    if (by_receiver_ && !worker.outputs.empty())
      return railOf(communicator_.connections[worker.outputs.front()]);
    return by_gpu_ || by_receiver_ ? gpuOf(worker.rank) : rail_of_channel_.at(worker.channel);
  }

  // False if it uses something inside a host that rails share.
  bool addOutput(const nccl::Worker& worker, std::size_t output) {
    const int index = worker.outputs[output];
    const nccl::Connection& connection = communicator_.connections[index];
    channels_.insert(worker.channel);
    if (!connection.network) {
      ++uses_[connection.from][NvLinkOut];
      ++uses_[connection.to][NvLinkIn];
      return connection.via != nccl::Via::Pcie && connection.via != nccl::Via::SharedMemory;
    }
    const nccl::NetworkPath& path = *connection.network;
    const auto [from, to] = nicsOf(job_, connection, path);
    const int proxy = rankAt(job_, placeOf(job_, connection.from).position, path.proxy_gpu);
    ++uses_[proxy][Sends];
    ++uses_[connection.to][Receives];
    uses_[connection.from][NvLinkOut] += proxy != connection.from ? 1 : 0;
    rail_of_channel_.try_emplace(connection.channel, gpuOf(connection.to));
    bytes_[path.bundled_with.value_or(index)] += bytesOf(worker, output);
    return !path.reduction && !path.from_staged && !path.to_staged && isBeside(from, path.proxy_gpu) &&
           isBeside(to, gpuOf(connection.to)) && (!by_gpu_ || gpuOf(connection.from) == gpuOf(connection.to));
  }

  // Only the last loop may differ.
  double bytesOf(const nccl::Worker& worker, std::size_t output) const {
    const auto sizeOf = [&](std::int64_t step) {
      return operation_.step(worker, step).sizeOn(output).count() + 1;
    };
    const nccl::Program& program = *operation_.program();
    const std::int64_t in_last = std::max(program.turns, 1) * program.steps_a_turn;
    return static_cast<double>(sizeOf(0) * (worker.steps - in_last) + sizeOf(worker.steps - 1) * in_last);
  }

  // Numbers the queue pairs as a simulation will, so that they hash alike.
  bool loadLinks() {
    std::vector<std::vector<std::uint32_t>> made(topology_.hosts);
    const auto take = [&](NicRef nic, std::uint32_t count) {
      made[nic.host].resize(cluster_.scenario().hosts[nic.host].nics.size());
      return (made[nic.host][nic.nic] += count) - count;
    };
    for (std::size_t i = 0; i < bytes_.size(); ++i) {
      const nccl::Connection& connection = communicator_.connections[i];
      if (!connection.network) continue;
      const auto [from, to] = nicsOf(job_, connection, *connection.network);
      const std::uint32_t count = queuePairsOf(communicator_, *connection.network);
      const std::uint32_t here = take(from, count), there = take(to, count);
      const std::uint32_t lanes = bytes_[i] > 0 ? stripingOf(communicator_, *connection.network).lanes() : 0;
      for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        const std::uint64_t seed = cluster_.scenario().seed;
        const std::optional<NicPath> way =
            chooseNicPath(cluster_, cluster_.routes(), {from, queuePairNumber(seed, from, here + lane)},
                          {to, queuePairNumber(seed, to, there + lane)});
        if (!way) return false;
        loadPath(*way, railOf(connection), bytes_[i] / lanes);
      }
    }
    return true;
  }

  void loadPath(const NicPath& way, int rail, double bytes) {
    std::size_t hash = boost::hash_value(std::pair(way.out.device, way.in.device));
    for (const PortRef link : cluster_.routes().path(way.out, way.in, way.header_hash)) {
      const Socket& socket = topology_[link];
      boost::hash_combine(hash, std::tuple(socket.speed.count(), socket.length.count(), socket.fec));
      boost::hash_combine(hash, settingsClassOf(link.device));
      PortRef loaded = link;
      double share = 1;
      if (spreads_ && link != way.out && socket.peer != way.in) {
        // A switch's uplinks are one link in each direction.
        const bool rises = topology_.devices[link.device].tier < topology_.devices[socket.peer.device].tier;
        const int lower = rises ? link.device : socket.peer.device;
        loaded = {lower, rises ? kAllUp : kAllDown};
        const Address beyond = cluster_.routes().addressOf(rises ? way.in : way.out);
        share /= static_cast<double>(
            std::max<std::size_t>(cluster_.routes().tableOf(lower).nextHops(beyond).size(), 1));
      }
      LinkLoad& load = links_[loaded.device][loaded.port];
      load.seconds += 8 * bytes * share / static_cast<double>(socket.speed.count());
      load.rails |= std::uint64_t{1} << rail;
      if (link == way.out || socket.peer == way.in)
        busiest_at_nics_ = std::max(busiest_at_nics_, load.seconds);
    }
    rails_[rail].bytes += bytes;
    rails_[rail].pattern += hash;
  }

  // Equal for switches whose settings are.
  std::size_t settingsClassOf(int device) {
    if (topology_.isHost(device)) return 0;
    const Switch* settings = &cluster_.settingsOfSwitch(device);
    const auto found = std::find_if(classes_.begin(), classes_.end(), [&](const Switch* known) {
      return known == settings || *known == *settings;
    });
    const auto index = static_cast<std::size_t>(found - classes_.begin());
    if (index == classes_.size()) classes_.push_back(settings);
    return index;
  }

  std::optional<EqualRails> compareRails() {
    // NCCL gives the last channels a little less. A link with half a NIC's load holds nobody up (assumed).
    constexpr double kLeastShare = 0.97, kLightLoad = 0.5;
    if (!by_gpu_ && !by_receiver_ && rail_of_channel_.size() != channels_.size()) return std::nullopt;
    bool meet = false;
    for (const std::map<int, LinkLoad>& ports : links_) {
      for (const auto& [port, load] : ports) {
        if (std::popcount(load.rails) > 1 && load.seconds > kLightLoad * busiest_at_nics_ * (1 + 1e-9))
          return std::nullopt;
        meet |= std::popcount(load.rails) > 1;
        Rail& rail = rails_[std::countr_zero(load.rails)];
        rail.busiest = std::max(rail.busiest, load.seconds);
      }
    }
    const auto worst = std::max_element(rails_.begin(), rails_.end(),
                                        [](const Rail& a, const Rail& b) { return a.busiest < b.busiest; });
    for (const Rail& rail : rails_) {
      if (rail.bytes == 0 || rail.pattern != worst->pattern ||
          std::min(rail.bytes, worst->bytes) < kLeastShare * std::max(rail.bytes, worst->bytes))
        return std::nullopt;
    }
    EqualRails equal{{static_cast<int>(worst - rails_.begin()), by_gpu_}, job_.gpus};
    equal.meet = meet;
    equal.collide = worst->busiest > busiest_at_nics_;
    for (std::size_t i = 0; i < operation_.workers().size(); ++i) {
      if (railOf(operation_.workers()[i]) == equal.kept.gpu) equal.workers.push_back(i);
    }
    return equal;
  }

  static constexpr int kAllUp = -1, kAllDown = -2;

  const Cluster& cluster_;
  const Topology& topology_;
  const CollectiveJob& job_;
  const nccl::Communicator& communicator_;
  const nccl::Operation& operation_;
  bool by_gpu_, by_receiver_, spreads_;
  std::vector<Rail> rails_;                      // by GPU
  std::vector<std::array<int, UseCount>> uses_;  // by rank
  std::vector<double> bytes_;                    // by connection, with those that are bundled with it
  std::vector<std::map<int, LinkLoad>> links_;   // by device and port
  std::set<int> channels_;
  std::map<int, int> rail_of_channel_;
  std::vector<const Switch*> classes_;
  double busiest_at_nics_ = 0;
};

}  // namespace

std::optional<EqualRails> findEqualRails(const Cluster& cluster, const nccl::Operation& operation) {
  const Scenario& scenario = cluster.scenario();
  const auto& job = std::get<CollectiveJob>(scenario.jobs.front().work);
  const auto alike = [&](int host) { return hasEqualRails(scenario.hosts[host], job.gpus); };
  // LL goes through host memory, on links that rails share.
  if (job.gpus < 2 || operation.protocol() == nccl::Protocol::LL ||
      cluster.communicator(0).groups.size() > 1 || scenario.jobs.size() > 1 || !scenario.faults.empty() ||
      !std::all_of(job.hosts.begin(), job.hosts.end(), alike))
    return std::nullopt;
  return RailComparison(cluster, job, operation).equalRails();
}

}  // namespace fabsim
