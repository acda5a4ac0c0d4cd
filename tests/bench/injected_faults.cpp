#include "tests/bench/injected_faults.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "analysis/diagnose/suspects.hpp"
#include "calibration/predict/predict.hpp"
#include "models/run/run.hpp"
#include "sim/random.hpp"

namespace fabsim::testing {
namespace {

// A milder fault lies within the error that healthy clusters show.
constexpr double kLeastSlowdown = 1.3;
constexpr int kIterations = 3;
// Packets cost too much beyond it. It is also where the sweeps in nccl-tests' README end.
constexpr Bytes kLargestInPackets = mebibytes(128);

struct Site {
  std::string_view label, hosts, fabric, job;
};

constexpr auto kSites = std::to_array<Site>({
    {"2x8 A100", "count: 2, gpu: A100", "type: infiniband, speed: 200G", "all_reduce"},
    {"4x8 H100", "count: 4, gpu: H100", "type: infiniband, speed: 400G", "all_reduce"},
    {"2x8 H100", "count: 2, gpu: H100", "type: roce, speed: 200G", "all_gather"},
    {"2x4 H100", "count: 2, gpu: H100, gpus: 4, interconnect: nvlink", "type: infiniband, speed: 200G",
     "all_reduce"},
    {"2x1 A100", "count: 2, gpu: A100-PCIe, gpus: 1", "type: infiniband, speed: 200G", "all_reduce"},
    {"4x4 A100", "count: 4, gpu: A100, gpus: 4", "type: roce, speed: 100G", "alltoall"},
    {"8x2 H100", "count: 8, gpu: H100, gpus: 2",
     "type: roce, speed: 400G, routing: adaptive, topology: {leaves: 4, spines: 4, wiring: block}",
     "all_reduce"},
    {"4x4 B200", "count: 4, gpu: B200, gpus: 4",
     "type: infiniband, speed: 400G, topology: {leaves: 2, spines: 8, wiring: block}", "reduce_scatter"},
});

class Dice {
 public:
  Dice(int seed, std::string_view purpose) : stream_(seed, purpose, 0) {}

  int below(std::size_t bound) { return static_cast<int>(stream_.below(static_cast<std::uint32_t>(bound))); }
  bool oneIn(int count) { return below(count) == 0; }
  double between(double low, double high) { return low * std::pow(high / low, stream_.fraction()); }

  // Log-normal.
  double factor(double deviation) {
    const double radius = std::sqrt(-2 * std::log(1 - stream_.fraction()));
    return std::exp(deviation * radius * std::cos(2 * std::numbers::pi * stream_.fraction()));
  }

 private:
  sim::RandomStream stream_;
};

// Each gives nothing where the cluster has no room for the fault.
class Saboteur {
 public:
  Saboteur(const Scenario& scenario, Dice& dice)
      : scenario_(scenario),
        dice_(dice),
        host_(dice.below(scenario.hosts.size())),
        nic_(dice.below(nics())) {}

  Settings gpudirectOff() {
    if (dice_.oneIn(3)) return {variable("NET_GDR_LEVEL=LOC")};
    if (dice_.oneIn(3)) return onHosts(true, {"gpudirect=false"});
    return {"hosts.gpudirect=false", fmt::format("hosts.pcie_efficiency={:.2f}", dice_.between(0.4, 1))};
  }

  Settings sockets() {
    Settings fault{variable("IB_DISABLE=1"),
                   fmt::format("hosts.tcp.thread_GBps={:.2f}", dice_.between(0.8, 4)),
                   fmt::format("hosts.tcp.latency={:.0f}us", dice_.between(5, 30))};
    if (dice_.oneIn(2)) fault.push_back(variable("SOCKET_IFNAME=" + nic().name));
    return fault;
  }

  Settings fewerNics() {
    if (nics() == 1) return {};
    if (dice_.oneIn(3)) return onNic("network: none");
    std::vector<std::string> names;
    for (const Nic& each : scenario_.hosts[0].nics) names.push_back(each.name);
    for (int lost = 1 + dice_.below(nics() - 1); lost > 0; --lost)
      names.erase(names.begin() + dice_.below(names.size()));
    return {variable(fmt::format("IB_HCA='={}'", fmt::join(names, ",")))};
  }

  Settings slowLink() {
    const std::string speed =
        fmt::format("speed={:g}G", toGigabitsPerSecond(nic().speed) / (2 << dice_.below(2)));
    return dice_.oneIn(2) ? onLink(speed) : onHosts(dice_.oneIn(2), {speed});
  }

  Settings pcieCap() {
    if (dice_.oneIn(2)) {
      const double cap = toGigabytesPerSecond(nic().speed) * dice_.between(0.15, 0.7);
      return onHosts(dice_.oneIn(3), {"acs=true", fmt::format("cpu_peer_GBps={:.1f}", cap)});
    }
    const int generation = nic().pcie.generation - dice_.below(2);
    const std::string slot = fmt::format("gen{}x{}", generation, 16 >> dice_.below(3));
    return dice_.oneIn(2) ? onNic("pcie: " + slot) : onHosts(dice_.oneIn(2), {"pcie=" + slot});
  }

  Settings collisions() {
    const int spines = std::get<ClosTopology>(scenario_.fabric.topology).spines;
    const Settings fault{
        fmt::format("fabric.topology.spines={}", 1 + dice_.below(spines > 0 ? spines : nics())),
        "fabric.topology.uplinks=1"};
    if (spines > 0) {
      if (scenario_.fabric.routing == Routing::Adaptive && dice_.oneIn(2)) return {"fabric.routing=ecmp"};
      return dice_.oneIn(2) ? fault : joined(fault, {"jobs.0.order=shuffled"});
    }
    // The scenario says nothing of its switches, and they are not one.
    return joined(fault, {"fabric.topology.leaves=2", "fabric.topology.wiring=block"});
  }

  Settings loss() {
    const double share = dice_.between(1.0 / 2000, 1.0 / 50);
    Settings fault =
        onLink(fmt::format("ber={:.3g}", diagnosis::bitErrorsFor(Cluster(scenario_), {host_, nic_}, share)));
    if (!dice_.oneIn(4))
      fault.push_back(fmt::format("hosts.nic.adaptive_timeout={:.0f}us", dice_.between(250, 4000)));
    return fault;
  }

  Settings farNic() {
    return {"hosts.nic.path=sys", fmt::format("hosts.socket_GBps={:.1f}", dice_.between(6, 25))};
  }

  Settings peersOff() {
    return scenario_.hosts[host_].gpus > 1 ? Settings{variable("P2P_DISABLE=1")} : Settings();
  }

  Settings nvlinksDown() {
    const int links = scenario_.hosts[host_].gpu.nvlinks;
    if (links == 0) return {};
    const double rate = toGigabytesPerSecond(scenario_.hosts[host_].gpu.nvlink_rate);
    return onHosts(true,
                   {fmt::format("gpu.nvlink_GBps={:.2f}", rate * (1 + dice_.below(links - 1)) / links)});
  }

  Settings fewChannels() { return {variable(fmt::format("MAX_NCHANNELS={}", 1 + dice_.below(8)))}; }

  Settings slowCpu() {
    return onHosts(dice_.oneIn(2), {fmt::format("proxy.handoff={:.1f}us", dice_.between(10, 100)),
                                    fmt::format("proxy.post={:.1f}us", dice_.between(2, 30))});
  }

 private:
  std::size_t nics() const { return scenario_.hosts[0].nics.size(); }
  const Nic& nic() const { return scenario_.hosts[host_].nics[nic_]; }
  static std::string variable(const std::string& setting) { return "jobs.0.env.NCCL_" + setting; }

  Settings onHosts(bool one, const Settings& changes) const {
    Settings fault{"hosts.overrides.0.hosts=" + (one ? std::to_string(host_) : "all")};
    for (const std::string& change : changes) fault.push_back("hosts.overrides.0." + change);
    return fault;
  }

  Settings onNic(const std::string& change) const {
    std::vector<std::string> entries(nics(), "{}");
    entries[nic_] = "{" + change + "}";
    return onHosts(true, {fmt::format("nics=[{}]", fmt::join(entries, ", "))});
  }

  Settings onLink(const std::string& change) const {
    return {fmt::format("fabric.overrides.0.link=host{}:{}", host_, nic().name),
            "fabric.overrides.0." + change};
  }

  const Scenario& scenario_;
  Dice& dice_;
  int host_, nic_;
};

struct Kind {
  std::string_view cause;
  Settings (Saboteur::*make)();
};

// Seeds take these in turn: the seven common ones twice, and then the rarer ones.
constexpr std::size_t kCommon = 7;
constexpr auto kKinds = std::to_array<Kind>({{"gpudirect-off", &Saboteur::gpudirectOff},
                                             {"sockets", &Saboteur::sockets},
                                             {"fewer-nics", &Saboteur::fewerNics},
                                             {"slow-link", &Saboteur::slowLink},
                                             {"pcie-cap", &Saboteur::pcieCap},
                                             {"collisions", &Saboteur::collisions},
                                             {"loss", &Saboteur::loss},
                                             {"far-nic", &Saboteur::farNic},
                                             {"p2p-off", &Saboteur::peersOff},
                                             {"nvlinks-down", &Saboteur::nvlinksDown},
                                             {"few-channels", &Saboteur::fewChannels},
                                             {"slow-cpu", &Saboteur::slowCpu}});

const Kind& kindOf(int seed) {
  const std::size_t turn = seed % (kKinds.size() + kCommon);
  return kKinds.at(turn < kCommon ? turn : turn - kCommon);
}

// Every figure that the catalogue fits is off, so that protocols differ from the model each in its own way.
Settings otherTimings(const std::string& yaml, Dice& dice) {
  const KeyValues values = FixedScenario(yaml, "site", {}).with({}).values;
  Settings settings;
  for (const calibration::Parameter& parameter : calibration::parameters()) {
    const auto value = values.find(std::string(parameter.key));
    if (parameter.usual == 0 || value == values.end()) continue;
    std::size_t digits = 0;
    const double usual = std::stod(value->second, &digits);
    const double factor = dice.factor(parameter.key.ends_with("nvlink_GBps") ? 0.04 : 0.2);
    // No share exceeds the whole.
    const double other = std::min(usual * factor, parameter.key.ends_with("efficiency") ? 1 : HUGE_VAL);
    settings.push_back(fmt::format("{}={:.3f}{}", parameter.key, other, value->second.substr(digits)));
  }
  return settings;
}

// Empty if the job fails.
diagnosis::Curve timed(Scenario scenario, const std::vector<Bytes>& sizes, Fidelity fidelity) {
  auto& job = std::get<CollectiveJob>(scenario.jobs.front().work);
  job.sizes = sizes;
  job.iterations = kIterations;
  RunOptions options;
  options.fidelity = fidelity;
  diagnosis::Curve curve;
  for (const SimulationResult& each : run(Cluster(scenario), options).simulations) {
    if (each.observed.failure) return {};
    curve.push_back(
        {sizes[curve.size()].count(), toMicroseconds(each.jobs.front().point.value().time.value())});
  }
  return curve;
}

double errorAt(const ModelError& error, std::int64_t bytes) {
  const auto above = error.lower_bound(bytes);
  if (above == error.begin()) return above->second;
  const auto below = std::prev(above);
  if (above == error.end()) return below->second;
  const double share = std::log(ratio(Bytes(bytes), Bytes(below->first))) /
                       std::log(ratio(Bytes(above->first), Bytes(below->first)));
  return below->second * std::pow(above->second / below->second, share);
}

// Larger sizes are simulated at `fast`, and scaled to meet `auto` where the two overlap.
diagnosis::Curve sweepOf(const Scenario& scenario, Bytes first, Bytes last) {
  std::vector<Bytes> small, large;
  for (Bytes size = first; size <= kLargestInPackets; size = size * 2) small.push_back(size);
  for (Bytes size = kLargestInPackets; size <= last; size = size * 4) large.push_back(size);
  diagnosis::Curve curve = timed(scenario, small, Fidelity::Auto);
  if (curve.empty() || large.size() == 1) return curve;
  const diagnosis::Curve fast = timed(scenario, large, Fidelity::Fast);
  const double congestion = curve.back().time_us / fast.at(0).time_us;
  for (std::size_t i = 1; i < fast.size(); ++i)
    curve.push_back({fast[i].bytes, fast[i].time_us * congestion});
  return curve;
}

void addRows(const diagnosis::Curve& truth, const diagnosis::Curve& healthy, const ModelErrors& errors,
             Dice dice, Injection& made) {
  const std::vector<ModelError>& of_cluster = std::next(errors.begin(), dice.below(errors.size()))->second;
  const ModelError& error = of_cluster[dice.below(of_cluster.size())];
  made.scaled = made.sweep;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const std::int64_t bytes = truth[i].bytes;
    const double time_us = truth[i].time_us, off = errorAt(error, bytes) - 1;
    const double spike = bytes < (64 << 20) && dice.oneIn(25) ? dice.between(1.5, 5) : 1;
    const double noise = dice.factor(0.02) * spike;
    made.sweep.rows.push_back(
        {.bytes = bytes, .time_us = (time_us + off * std::min(time_us, healthy[i].time_us)) * noise});
    made.scaled.rows.push_back(
        {.bytes = bytes, .time_us = off > 0 ? time_us * (1 + off) * noise : made.sweep.rows.back().time_us});
  }
}

}  // namespace

Injection inject(int seed, bool faulty, const ModelErrors& errors) {
  Dice dice(seed, faulty ? "faulty" : "healthy");
  for (int attempt = 0; attempt < 200; ++attempt) {
    const Site& site = kSites.at(dice.below(kSites.size()));
    Injection made;
    made.cluster = fmt::format("{} {}", site.label, site.job);
    made.sweep.id = fmt::format("seed-{}", seed);
    made.sweep.collective = site.job;
    made.sweep.iterations = kIterations;
    made.sweep.scenario =
        fmt::format("{{hosts: {{{}}}, fabric: {{{}}}, jobs: [{{collective: {}, sizes: [1M]}}]}}", site.hosts,
                    site.fabric, site.job);
    Settings unlike = otherTimings(made.sweep.scenario, dice);
    unlike.push_back(fmt::format("seed={}", 1000 + seed));
    const FixedScenario real(made.sweep.scenario, "site", unlike);
    const Scenario healthy = real.with({}).scenario;
    const Bytes first = dice.oneIn(4) ? mebibytes(1) : kibibytes(1);
    Bytes last = kLargestInPackets * (1 << (2 * dice.below(3)));
    if (faulty) {
      made.cause = kindOf(seed).cause;
      Saboteur saboteur(healthy, dice);
      made.fault = (saboteur.*kindOf(seed).make)();
      if (made.fault.empty()) continue;
    }
    if (made.cause == "loss" || made.cause == "sockets") last = kLargestInPackets;
    try {
      const Scenario scenario = real.with(made.fault).scenario;
      // A glance spares the sweep of a fault that does nothing.
      const auto glance = [](const Scenario& at) {
        return timed(at, {mebibytes(64)}, Fidelity::Fast).at(0).time_us;
      };
      if (faulty && made.cause != "loss" && glance(scenario) < 1.1 * glance(healthy)) continue;
      const diagnosis::Curve truth = sweepOf(scenario, first, last);
      if (truth.empty()) continue;
      const diagnosis::Curve without = faulty ? sweepOf(healthy, first, last) : truth;
      made.slowdown = truth.back().time_us / without.back().time_us;
      if (faulty && made.slowdown < kLeastSlowdown) continue;
      addRows(truth, without, errors, Dice(seed, faulty ? "noise" : "healthy noise"), made);
      return made;
    } catch (const InputError&) {
      continue;  // no such hardware exists
    }
  }
  throw std::runtime_error(fmt::format("no cluster is slowed by {}", kindOf(seed).cause));
}

}  // namespace fabsim::testing
