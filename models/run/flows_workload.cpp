#include <fmt/core.h>

#include <deque>

#include "models/host/flow_sender.hpp"
#include "models/run/workload.hpp"

namespace fabsim {
namespace {

class FlowsWorkload final : public Workload {
 public:
  FlowsWorkload(Network& network, const FlowsJob& job) : job_(job) {
    for (const Flow& flow : job.flows) {
      FlowSender& sender = senders_.emplace_back(network.host(flow.from.host), flow);
      const std::optional<Rate> share = flow.rate ? std::optional(*flow.rate / flow.qps) : std::nullopt;
      for (int i = 0; i < flow.qps; ++i) {
        const Network::Connection connection = network.connect({flow.from, sender.owner()}, {flow.to},
                                                               flow.traffic_class, flow.transport, share);
        sender.addQueuePair(connection.sender, Bytes(connection.mtu));
      }
    }
  }

  bool done() override {
    while (finished_ < senders_.size() && senders_[finished_].duration()) ++finished_;
    return finished_ == senders_.size();
  }

  JobResult result() const override {
    JobResult result;
    for (std::size_t i = 0; i < senders_.size(); ++i) {
      const Flow& flow = job_.flows[i];
      result.flows.push_back({flow.from.host, flow.to.host, flow.size, senders_[i].duration()});
    }
    return result;
  }

  std::optional<Load> ownLoad(Time elapsed) const override {
    std::optional<Load> load;
    for (const Flow& flow : job_.flows) {
      if (!flow.rate) continue;
      const double utilisation = ratio(transferTime(flow.size, *flow.rate), elapsed);
      if (load && utilisation <= load->utilisation) continue;
      load =
          Load{Resource::RateLimit, fmt::format("jobs.0.flows.{}.rate", flow.entry), *flow.rate, utilisation};
    }
    return load;
  }

 private:
  const FlowsJob& job_;
  std::deque<FlowSender> senders_;
  std::size_t finished_ = 0;  // so many, from the first, are known to be done
};

}  // namespace

std::unique_ptr<Workload> startFlows(Network& network, const FlowsJob& job) {
  return std::make_unique<FlowsWorkload>(network, job);
}

}  // namespace fabsim
