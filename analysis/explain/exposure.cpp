#include "analysis/explain/exposure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/check/layout.hpp"
#include "analysis/check/outliers.hpp"
#include "analysis/explain/limit.hpp"
#include "calibration/ranges/measured_sizes.hpp"
#include "models/evaluate/luck.hpp"
#include "scenarios/ranks.hpp"
#include "scenarios/step.hpp"
#include "scenarios/used_hosts.hpp"

namespace fabsim::explain {
namespace {

using calibration::ErrorSource, calibration::MeasuredOn;
using Exposures = std::vector<Uncertainty::Exposure>;
using nccl::Algorithm;

// Between two sizes that have a figure, the variance goes with the size's logarithm.
Exposures exposuresOfSize(Bytes size, bool network) {
  constexpr std::array kPowers{10.0, 22.0, 26.0, 30.0};
  const double power =
      std::clamp(std::log2(static_cast<double>(size.count()) + 1), kPowers.front(), kPowers.back());
  std::size_t below = 0;
  while (power > kPowers[below + 1]) ++below;
  const double onward = (power - kPowers[below]) / (kPowers[below + 1] - kPowers[below]);
  const std::size_t first =
      static_cast<std::size_t>(network ? ErrorSource::NetworkTiny : ErrorSource::NodeTiny) + below;
  return {{static_cast<ErrorSource>(first), std::sqrt(1 - onward)},
          {static_cast<ErrorSource>(first + 1), std::sqrt(onward)}};
}

ErrorSource sourceOfAlgorithm(Algorithm algorithm, bool network) {
  switch (algorithm) {
    case Algorithm::Tree:
      return ErrorSource::Tree;
    case Algorithm::Peers:
      return ErrorSource::Peers;
    case Algorithm::NvlsTree:
      return ErrorSource::Nvls;
    case Algorithm::Nvls:
      return network ? ErrorSource::Sharp : ErrorSource::Nvls;
    case Algorithm::CollNetChain:
    case Algorithm::CollNetDirect:
      return ErrorSource::Sharp;
    default:
      return ErrorSource::Ring;
  }
}

class Exposer {
 public:
  Exposer(const Cluster& cluster, const SimulationResult& simulation, const std::vector<Caveat>& caveats,
          const Profiled& profiled)
      : cluster_(cluster),
        scenario_(cluster.scenario()),
        simulation_(simulation),
        caveats_(caveats),
        profiled_(profiled) {}

  std::vector<Uncertainty> all() const {
    const JobResult& result = simulation_.jobs.front();
    Uncertainty shared{{}, {}, std::log1p(simulation_.shortcuts.error)};
    // Whole generated steps were compared with real ones, which is all that a step's range claims.
    const auto* step = std::get_if<StepJob>(&scenario_.jobs.front().work);
    shared.covered = std::ranges::none_of(caveats_, [&](const Caveat& each) {
      return each.level > ValidationLevel::Fitted && (each.id != "step" || step->recorded);
    });
    if (const std::optional<Point>& point = result.point) {
      addCall(cluster_.communicator(0), std::get<CollectiveJob>(scenario_.jobs.front().work).collective,
              point->size, {point->algorithm, point->protocol, point->channels}, 1, shared.parts);
      shared.calibrated = shared.parts.front().exposures.front().profiled;
    } else if (step != nullptr) {
      shared.parts = partsOfJob(*step);
      shared.calibrated = knowsSpeed();
    } else {
      std::vector<Uncertainty> flows(result.flows.size(), shared);
      for (std::size_t i = 0; i < flows.size(); ++i) exposeFlow(i, flows[i]);
      return flows;
    }
    return {shared};
  }

 private:
  bool hasProfiled(std::string_view start) const {
    const auto first = profiled_.keys.lower_bound(start);
    return first != profiled_.keys.end() && first->starts_with(start);
  }

  bool hasMeasured(MeasuredOn where, Bytes size) const {
    return calibration::linesCover(profiled_.measured, where, size.count());
  }

  bool knowsSpeed() const { return profiled_.keys.contains("hosts.gpu.speed"); }

  const Host& firstHost() const { return scenario_.hosts[ncclJobOf(scenario_.jobs.front())->hosts.front()]; }

  // A caveat about what was only fitted counts for half.
  double weightOf(std::string_view id) const {
    double weight = 0;
    for (const Caveat& each : caveats_) {
      if (each.id == id && each.level != ValidationLevel::Measured)
        weight = std::max(weight, each.level == ValidationLevel::Fitted ? 0.5 : 1);
    }
    return weight;
  }

  std::string transportName(bool sockets) const {
    return fmt::format("{}{}", sockets ? -1 : static_cast<int>(scenario_.fabric.type),
                       measuresUltraEthernet(scenario_) ? "u" : "");
  }

  // What traffic between hosts meets beyond the evidence. A profile is of an idle fabric, and narrows none of
  // it.
  void addOfFabric(bool size_measured, Exposures& exposures) const {
    const CriticalPath path = withoutComputing(simulation_.observed.critical_path);
    const auto share_of = [&](Delay delay) { return path.total() > 0 ? path[delay] / path.total() : 0; };
    exposures.push_back({ErrorSource::Congestion,
                         weightOf("congestion") * (share_of(Delay::Queues) + share_of(Delay::Pauses))});
    exposures.push_back(
        {ErrorSource::Congestion, weightOf("dcqcn") * share_of(Delay::RateControl), false, "dcqcn"});
    exposures.push_back({ErrorSource::Loss, share_of(Delay::Recovery), false, "loss"});
    exposures.push_back(
        {ErrorSource::Sockets, weightOf("sockets"), size_measured && hasProfiled("hosts.tcp.")});
    if (const NcclJob* job = ncclJobOf(scenario_.jobs.front())) {
      const double beyond = static_cast<double>(job->hosts.size()) /
                            static_cast<double>(mostHostsMeasured(firstHost().gpu.model));
      exposures.push_back({ErrorSource::Scale, std::sqrt(std::log2(std::max(1.0, beyond)))});
    }
  }

  // The caveats that have no source of their own.
  void addOfOtherCaveats(Exposures& exposures) const {
    constexpr std::array<std::string_view, 10> kApart{"gpu",        "computing", "step", "flows", "scale",
                                                      "congestion", "sockets",   "loss", "dcqcn", "sharp"};
    Exposures others;
    double squares = 0;
    for (const Caveat& each : caveats_) {
      const double square = std::pow(weightOf(each.id), 2);
      if (square == 0 || std::ranges::count(kApart, each.id) > 0) continue;
      others.push_back({ErrorSource::Unmeasured, square, false, each.id});
      squares += square;
    }
    // They are independent, so their shares add up to the root of the sum of squares.
    for (Uncertainty::Exposure& each : others) each.share /= std::sqrt(squares);
    exposures.insert(exposures.end(), others.begin(), others.end());
  }

  // A profile lists only the timings that its measurements depended on.
  bool profileExercised(const CallChoice& choice, bool network, bool inside) const {
    const bool nvls = choice.algorithm == Algorithm::Nvls || choice.algorithm == Algorithm::NvlsTree;
    const bool nvlink = inside && firstHost().interconnect != Interconnect::Pcie;
    const std::string protocol = fmt::format("hosts.gpu.{}.", nccl::nameOf(choice.protocol));
    return hasProfiled(protocol) &&
           (choice.algorithm != Algorithm::Peers || hasProfiled("hosts.gpu.peer_")) &&
           (!nvls || hasProfiled("hosts.gpu.nvls_")) &&
           (!nvlink || hasProfiled("hosts.gpu.nvlink_") || hasProfiled(protocol + "hop")) &&
           (!network || hasProfiled("hosts.proxy."));
  }

  // `share` is that of the time which such calls take.
  void addCall(const nccl::Communicator& communicator, Collective collective, Bytes size,
               const CallChoice& choice, double share, std::vector<Uncertainty::Part>& parts) const {
    const bool network = check::usesNetwork(communicator),
               inside = communicator.groups.front().agreement.hosts < communicator.ranks;
    const auto* job = std::get_if<CollectiveJob>(&scenario_.jobs.front().work);
    Exposures exposures = exposuresOfSize(size, network);
    exposures.push_back({sourceOfAlgorithm(choice.algorithm, network)});
    exposures.push_back({ErrorSource::OtherGpu, weightOf("gpu")});
    if (inside && firstHost().interconnect == Interconnect::Pcie)
      exposures.push_back({ErrorSource::PcieCards, 1, false, "pcie cards"});
    if (job != nullptr && job->gpus_per_process > 1) {
      exposures.push_back({ErrorSource::OneProcess});
      // Between hosts, such runs were seen to stall for a millisecond or so, however long they take.
      const double time_us = toMicroseconds(simulation_.jobs.front().point.value().time.value_or(Time()));
      const double stalls = std::min(1.0, std::log1p(1000 / std::max(time_us, 1.0)));
      if (network) exposures.push_back({ErrorSource::OneProcessNetwork, stalls});
    }
    const bool size_measured =
        hasMeasured(MeasuredOn::SeveralHosts, size) || (!network && hasMeasured(MeasuredOn::OneHost, size));
    const bool profiled = size_measured && profileExercised(choice, network, inside);
    for (Uncertainty::Exposure& each : exposures) each.profiled = profiled;
    if (network) addOfFabric(size_measured, exposures);
    if (network || job != nullptr) addOfOtherCaveats(exposures);
    const std::string identity = fmt::format("{} {} {} {} {}", firstHost().gpu.model, nameOf(collective),
                                             nccl::nameOf(choice.algorithm), nccl::nameOf(choice.protocol),
                                             network ? transportName(communicator.transport.sockets) : "");
    // Assumed: calls that differ only in their channels share half of their errors.
    for (Uncertainty::Exposure& each : exposures) each.share *= share / 2;
    parts.push_back({identity, exposures});
    parts.push_back({fmt::format("{} {}", identity, choice.channels), exposures});
  }

  std::vector<Uncertainty::Part> partsOfJob(const StepJob& job) const {
    const TrainingStep& step = *cluster_.step(0);
    const std::vector<StepTraffic> traffic = trafficOfStep(cluster_, simulation_);
    std::vector<Uncertainty::Part> parts;
    double computing = 1;  // with the bubble, which is others' computing
    for (std::size_t i = 0; i < traffic.size(); ++i) {
      if (step.communicators[i].calls.empty()) continue;
      const StepCall& call = step.communicators[i].calls[traffic[i].largest_call];
      addCall(cluster_.communicators(0)[i], call.collective, call.size,
              simulation_.step.choices[i][traffic[i].largest_call], traffic[i].exposed, parts);
      computing -= traffic[i].exposed;
    }
    // Another layout has other kernels, and so other errors.
    double work = 0;
    for (const Role& role : step.roles) {
      for (const StepTask& task : role.tasks)
        work += toMicroseconds(task.compute) * static_cast<double>(role.ranks.size());
    }
    const std::string& gpu = firstHost().gpu.model;
    parts.push_back({fmt::format("{} {:.3g}", gpu, work / step.tokens.value_or(rankCount(job))),
                     {{ErrorSource::KnownComputing, computing}}});
    if (!job.recorded && !knowsSpeed())
      parts.push_back({gpu,
                       {{ErrorSource::Computing, computing},
                        {ErrorSource::OtherComputing, computing * weightOf("computing")}}});
    return parts;
  }

  // Only the last flow's critical path is known, and it stands for that of each.
  void exposeFlow(std::size_t index, Uncertainty& uncertainty) const {
    const Flow& flow = std::get<FlowsJob>(scenario_.jobs.front().work).flows[index];
    const double time_us = toMicroseconds(simulation_.jobs.front().flows[index].time.value_or(Time()));
    // The data and its acknowledgement each pass both NICs.
    const double latency_us = simulation_.observed.critical_path[Delay::Latency] / 1e6 +
                              4 * toMicroseconds(cluster_.settingsOf(flow.from).latency);
    const bool size_measured = hasMeasured(MeasuredOn::Flows, flow.size);
    const bool profiled = uncertainty.calibrated =
        size_measured && profiled_.keys.contains("hosts.nic.latency");
    Exposures exposures{
        {ErrorSource::Flows, 1, profiled},
        {ErrorSource::FlowLatency, time_us > latency_us ? latency_us / time_us : 1, profiled}};
    addOfOtherCaveats(exposures);
    addOfFabric(size_measured, exposures);
    uncertainty.parts = {{transportName(scenario_.fabric.type == FabricType::Tcp), exposures}};
    if (const Rate line =
            std::min(check::lineRateOf(cluster_, flow.from), check::lineRateOf(cluster_, flow.to));
        line > Rate())
      uncertainty.least_us = toMicroseconds(transferTime(flow.size, line));
  }

  const Cluster& cluster_;
  const Scenario& scenario_;
  const SimulationResult& simulation_;
  const std::vector<Caveat>& caveats_;
  const Profiled& profiled_;
};

}  // namespace

Profiled profiledOf(const Scenario& scenario) {
  const auto& places = scenario.source.places();
  if (!places.contains("profile.file")) return {};
  const std::string in_file = places.at("profile.file") + ":";
  Profiled profiled{{}, calibration::measuredLinesOf(scenario.source)};
  for (const auto& [key, place] : places) {
    if (place.starts_with(in_file)) profiled.keys.insert(key);
  }
  return profiled;
}

std::vector<Uncertainty> exposuresOf(const Cluster& cluster, const SimulationResult& simulation,
                                     const std::vector<Caveat>& caveats, const Profiled& profiled) {
  return Exposer(cluster, simulation, caveats, profiled).all();
}

}  // namespace fabsim::explain
