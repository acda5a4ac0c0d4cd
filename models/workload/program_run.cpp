#include "models/workload/program_run.hpp"

#include <fmt/core.h>
#include <algorithm>
#include "scenarios/ranks.hpp"

namespace fabsim {

ProgramRun::ProgramRun(Network& network, const NcclJob& job, const GpuProgram& program,
                       std::vector<StreamPlan> streams, Time start, const RailSubset* subset)
    : streams_(std::move(streams)) {
  for (int position = 0; position < std::ssize(job.hosts); ++position) {
    std::vector<int> ranks;
    for (int gpu = 0; gpu < job.gpus; ++gpu) {
      if (subset == nullptr || gpu == subset->gpu) ranks.push_back(rankAt(job, position, gpu));
    }
    JobHost& host = hosts_.emplace_back(network.host(job.hosts[position]), program, std::move(ranks),
                                        static_cast<int>(streams_.size()));
    if (subset != nullptr) host.links.mergeOnto(subset->gpu);
    for (int gpu = 0; gpu < host.streams.gpus(); ++gpu) gpus_.emplace_back(&host.streams, gpu);
  }
  for (int stream = 0; stream < std::ssize(streams_); ++stream) {
    const StreamPlan& plan = streams_[stream];
    if (plan.communicator == nullptr) continue;
    std::vector<CommunicatorHost*> hosts(hosts_.size());
    const auto join = [&](int rank) {
      const int position = placeOf(job, rank).position;
      JobHost& host = hosts_[position];
      if (hosts[position] == nullptr) {
        hosts[position] = &host.communicators.emplace_back(host.device, host.links, host.streams, stream,
                                                           *plan.communicator, start);
      }
    };
    for (const nccl::Group& group : plan.communicator->groups) std::ranges::for_each(group.ranks, join);
    wireCommunicator(network, job, plan, hosts, subset);
  }
}

void ProgramRun::start(Time time) {
  for (JobHost& host : hosts_) host.streams.start(time);
}

void ProgramRun::holdAfter(std::int64_t tasks) {
  for (JobHost& host : hosts_) host.streams.holdAfter(tasks);
}

std::int64_t ProgramRun::mostStarted() const {
  std::int64_t most = 0;
  for (const JobHost& host : hosts_) most = std::max(most, host.streams.mostStarted());
  return most;
}

std::optional<Load> ProgramRun::busiest(Time elapsed) const {
  std::optional<Load> load;
  for (const JobHost& host : hosts_) {
    const auto offer = [&](Resource resource, const std::string& name, Rate rate, Time busy) {
      if (ratio(busy, elapsed) > (load ? load->utilisation : 0))
        load = Load{resource, name + " of " + host.device.settings().name, rate, ratio(busy, elapsed)};
    };
    for (const CommunicatorHost& communicator : host.communicators) {
      const Kernels::Busiest worker = communicator.kernels.busiestWorker();
      offer(Resource::Channel, fmt::format("channel {} of GPU {}", worker.channel, worker.gpu), worker.rate,
            worker.copying);
    }
    if (const auto link = host.links.busiest())
      offer(Resource::NvLink, link->name, link->link.rate, link->link.busy);
  }
  return load;
}

}  // namespace fabsim
