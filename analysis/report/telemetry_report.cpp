#include <fmt/core.h>

#include "analysis/report.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim {
namespace {

std::string describe(const Cluster& cluster, const SimulationResult& simulation, PortRef port) {
  const std::optional<Point>& point = simulation.jobs.front().point;
  const auto name = [&](PortRef end) {
    return input::csvField(describeEnd(cluster.scenario(), cluster.topology(), end));
  };
  return fmt::format("{},{},{},{}", point ? std::to_string(point->size.count()) : "", name(port), port.port,
                     name(cluster.topology()[port].peer));
}

}  // namespace

std::string countersCsv(const Cluster& cluster, const RunResult& result) {
  std::string text = "bytes,device,port,peer,counter,value\n";
  for (const SimulationResult& simulation : result.simulations) {
    for (const PortCounter& counter : simulation.telemetry.counters)
      text +=
          fmt::format("{},{},{}\n", describe(cluster, simulation, counter.port), counter.name, counter.value);
  }
  return text;
}

std::string seriesCsv(const Cluster& cluster, const RunResult& result) {
  std::string text = "bytes,device,port,peer,time_us,tx_gbps,backlog_bytes,blocked_share\n";
  for (const SimulationResult& simulation : result.simulations) {
    for (const PortSample& sample : simulation.telemetry.series) {
      text += fmt::format("{},{:.3f},{:.3f},{},{:.4f}\n", describe(cluster, simulation, sample.port),
                          toMicroseconds(sample.time), toGigabitsPerSecond(sample.sent),
                          sample.backlog.count(), sample.blocked_share);
    }
  }
  return text;
}

}  // namespace fabsim
