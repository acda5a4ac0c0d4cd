#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "models/host/proxies.hpp"
#include "models/run/period.hpp"
#include "models/run/workload.hpp"

namespace fabsim {
namespace {

struct HostSoftware {
  HostSoftware(HostDevice& device, const KernelPlan& plan)
      : host(device), kernels(device, plan, proxies), proxies(device, plan, kernels) {}

  HostDevice& host;
  Kernels kernels;
  Proxies proxies;
};

bool canCutRates(const Scenario& scenario, const CollectiveJob& job) {
  const auto reacts = [&](int host) {
    const std::vector<Nic>& nics = scenario.hosts[host].nics;
    return std::any_of(nics.begin(), nics.end(), [](const Nic& nic) { return nic.dcqcn.has_value(); });
  };
  return scenario.fabric.switches.ecn && std::any_of(job.hosts.begin(), job.hosts.end(), reacts);
}

class CollectiveWorkload final : public Workload {
 public:
  CollectiveWorkload(Network& network, std::size_t job, Bytes size, Repetition repetition)
      : network_(network),
        job_(std::get<CollectiveJob>(network.cluster().scenario().jobs[job].work)),
        communicator_(network.cluster().communicator(job)),
        operation_(communicator_, size),
        repetition_(repetition),
        may_warm_up_(repetition == Repetition::UntilSteady &&
                     canCutRates(network.cluster().scenario(), job_)),
        plan_{operation_, job_.gpus, job_.start,
              repetition == Repetition::ForEver ? std::nullopt
                                                : std::optional(job_.iterations + (may_warm_up_ ? 1 : 0)),
              communicator_.splits_data},
        estimator_(communicator_.ranks, repetition == Repetition::ForEver ? 0 : job_.iterations, job_.start) {
    for (const int host : job_.hosts) hosts_.emplace_back(network.host(host), plan_);
    addWorkers(connect());
    for (HostSoftware& host : hosts_) host.kernels.launch();
  }

  bool done() override {
    if (operation_.workers().empty()) return true;
    while (!enough() && collectIteration()) {
      // nccl-tests does not time its first operation. That matters only where it takes DCQCN's first, deepest
      // cuts.
      if (std::exchange(may_warm_up_, false) && network_.setbacksOf(0).cnps > 0) {
        estimator_ = PeriodEstimator(finishes_, job_.iterations);
      } else {
        estimator_.add(finishes_);
      }
      ++collected_;
      finishes_.clear();
      if (repetition_ == Repetition::UntilSteady && estimator_.steady() && hasMemory())
        repetition_ = Repetition::EveryIteration;
    }
    return enough();
  }

  JobResult result() const override {
    Point point;
    point.size = operation_.size();
    point.count = operation_.count();
    point.algorithm = operation_.algorithm();
    point.protocol = operation_.protocol();
    point.channels = operation_.channelsUsed();
    point.bus_factor = operation_.busFactor();
    point.iterations = estimator_.seen();
    point.slowest_iteration = estimator_.slowest();
    const bool background_ran = repetition_ == Repetition::ForEver && estimator_.seen() > 0;
    if (enough() || background_ran || operation_.workers().empty()) point.time = estimator_.period();
    return {point, {}};
  }

  std::optional<Load> ownLoad(Time elapsed) const override {
    std::optional<Load> load;
    for (const HostSoftware& host : hosts_) {
      const Kernels::Busiest busiest = host.kernels.busiestWorker();
      const double utilisation = ratio(busiest.copying, elapsed);
      if (utilisation <= (load ? load->utilisation : 0)) continue;
      const std::string name =
          fmt::format("channel {} of GPU {} of {}", busiest.channel, busiest.gpu, host.host.settings().name);
      load = Load{Resource::Channel, name, host.kernels.copyRate(), utilisation};
    }
    return load;
  }

  Time end() const override { return estimator_.lastFinish(); }

 private:
  // A connection's buffer at each end. Inside a host they are one.
  struct Ends {
    std::uint32_t sender = 0;
    std::uint32_t receiver = 0;
  };

  HostSoftware& hostOf(int rank) { return hosts_[rank / job_.gpus]; }

  std::vector<Ends> connect() {
    std::vector<std::int64_t> messages(communicator_.connections.size());
    for (const nccl::Worker& worker : operation_.workers()) {
      for (const int input : worker.inputs) messages[input] = operation_.receiveCount(worker);
    }
    std::vector<Ends> ends(messages.size());
    for (std::size_t i = 0; i < ends.size(); ++i) {
      const nccl::Connection& connection = communicator_.connections[i];
      if (connection.network) {
        ends[i] = connectHosts(connection, *connection.network, messages[i]);
      } else if (messages[i] > 0) {
        ends[i].sender = ends[i].receiver = hostOf(connection.from).kernels.addBuffer();
      }
    }
    return ends;
  }

  // Idle connections get their queue pairs too, so that every size has the same numbers and routes.
  Ends connectHosts(const nccl::Connection& connection, const nccl::NetworkPath& path,
                    std::int64_t messages) {
    HostSoftware& from = hostOf(connection.from);
    HostSoftware& to = hostOf(connection.to);
    const auto [from_nic, to_nic] = nicsOf(job_, connection, path);
    Proxies::QueuePairs senders, receivers;
    for (int lane = 0; lane < communicator_.queue_pairs; ++lane) {
      const Network::Connection pair =
          network_.connect({from_nic, from.proxies.nextOwner(lane)}, {to_nic, to.proxies.nextOwner(lane)},
                           job_.traffic_class, communicator_.transport);
      senders.push_back(pair.sender);
      receivers.push_back(pair.receiver);
    }
    if (messages == 0) return {};
    const Ends ends{from.kernels.addBuffer(), to.kernels.addBuffer()};
    const bool relayed = path.proxy_gpu != connection.from % job_.gpus;
    from.kernels.attachToProxy(ends.sender, from.proxies.addSender(senders, path.proxy_gpu, ends.sender),
                               relayed);
    const int receiving_gpu = connection.to % job_.gpus;
    to.kernels.attachToProxy(
        ends.receiver, to.proxies.addReceiver(receivers, receiving_gpu, ends.receiver, messages), false);
    return ends;
  }

  void addWorkers(const std::vector<Ends>& ends) {
    for (const nccl::Worker& worker : operation_.workers()) {
      Kernels::Buffers inputs, outputs;
      for (const int input : worker.inputs) inputs.push_back(ends[input].receiver);
      for (const int output : worker.outputs) outputs.push_back(ends[output].sender);
      hostOf(worker.rank).kernels.addWorker(worker, inputs, outputs);
    }
  }

  // After a rate cut or a loss, or with bit errors, one iteration says little about the next.
  bool hasMemory() {
    const Counters counters = network_.counters();
    return counters.cnps + counters.drops + counters.retransmits > 0 ||
           network_.cluster().scenario().fabric.bit_error_rate > 0;
  }

  bool enough() const {
    if (repetition_ == Repetition::ForEver) return false;
    return estimator_.seen() == job_.iterations ||
           (repetition_ == Repetition::UntilSteady && estimator_.steady());
  }

  // Goes on from the rank that it stopped at last time. True once every rank has finished the next iteration.
  bool collectIteration() {
    for (int rank = static_cast<int>(finishes_.size()); rank < communicator_.ranks; ++rank) {
      const std::vector<Time>& finishes = hostOf(rank).kernels.finishes(rank % job_.gpus);
      if (std::ssize(finishes) <= collected_) return false;
      finishes_.push_back(finishes[collected_]);
    }
    return true;
  }

  Network& network_;
  const CollectiveJob& job_;
  const nccl::Communicator& communicator_;
  nccl::Operation operation_;
  Repetition repetition_;
  bool may_warm_up_;
  KernelPlan plan_;
  std::deque<HostSoftware> hosts_;
  PeriodEstimator estimator_;
  std::vector<Time> finishes_;
  int collected_ = 0;  // iterations, timed or not
};

}  // namespace

std::unique_ptr<Workload> startCollective(Network& network, std::size_t job, Bytes size,
                                          Repetition repetition) {
  return std::make_unique<CollectiveWorkload>(network, job, size, repetition);
}

}  // namespace fabsim
