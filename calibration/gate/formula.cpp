#include <algorithm>
#include <cmath>
#include <set>

#include "calibration/gate/validation.hpp"
#include "models/nic/pcie.hpp"
#include "scenarios/nccl_tests.hpp"

// What a spreadsheet would predict: a latency, plus the size over a bandwidth.
namespace fabsim::calibration {
namespace {

// The formula's terms for one point. Jobs within NVLink and between NICs each have their own constants.
struct Terms {
  bool networked = false;
  double doublings = 0;  // of the ranks, each of which adds to the latency
  double wire_us = 0;    // at the NICs' line rate, or the catalogue's for NVLink
};

constexpr std::size_t kConstants = 3;  // a latency, more for each doubling, and a factor on the wire's time

double timeOf(const Terms& terms, const Vector& constants) {
  const std::size_t first = terms.networked ? kConstants : 0;
  return constants[first] + constants[first + 1] * terms.doublings + constants[first + 2] * terms.wire_us;
}

std::vector<Terms> termsOf(const Comparison& sweep) {
  const Scenario scenario = sweep.of->load().scenario;
  const auto& job = std::get<CollectiveJob>(scenario.jobs.front().work);
  const Host& host = scenario.hosts[job.hosts.front()];
  const int ranks = static_cast<int>(groupsOf(job).front().size());
  const int near = std::min(ranks, job.gpus * host.nvlink_domain);
  const double bus_factor = callOf(job.collective, job.type, Bytes(kLargestSize), ranks).bus_factor;
  double us_a_byte =
      bus_factor / 1e3 /
      toGigabytesPerSecond(host.interconnect == Interconnect::Pcie ? pcieRate(host.gpu_pcie)
                                                                   : host.gpu.nvlink_rate * host.gpu.nvlinks);
  if (near < ranks) {
    const Nic& nic = host.nics.front();
    const double nics_a_gpu = static_cast<double>(host.nics.size()) / host.gpus;
    // A ring crosses between two hosts on all their NICs at once. Sends and receives use each GPU's own.
    const double crossing = job.collective == Collective::AllToAll   ? 1 - static_cast<double>(near) / ranks
                            : job.collective == Collective::SendRecv ? 1
                                                                     : bus_factor / near;
    us_a_byte =
        std::max(us_a_byte, crossing / nics_a_gpu / 1e3 / toGigabytesPerSecond(nic.speed * nic.ports));
  }
  std::vector<Terms> terms;
  terms.reserve(sweep.points.size());
  for (const Comparison::Point& point : sweep.points)
    terms.push_back({near < ranks, std::log2(ranks), us_a_byte * static_cast<double>(point.bytes)});
  return terms;
}

}  // namespace

std::vector<Comparison> byFormula(std::vector<Comparison> sweeps) {
  std::erase_if(sweeps, [](const Comparison& each) { return !each.of->sweep.isCollective(); });
  std::set<std::string> clusters;
  for (const Comparison& sweep : sweeps) clusters.insert(sweep.of->sweep.cluster);
  if (clusters.size() < 2) return {};

  const Vector usual{5, 4, 1, 10, 8, 1};
  Problem all;
  for (const double each : usual) all.unknowns.push_back({each / 10, each * 10, each, 1});
  std::vector<Terms> terms;
  std::vector<std::pair<const std::string*, Comparison::Point*>> points;  // with their clusters
  for (Comparison& sweep : sweeps) {
    std::ranges::copy(termsOf(sweep), std::back_inserter(terms));
    for (Comparison::Point& point : sweep.points) {
      points.emplace_back(&sweep.of->sweep.cluster, &point);
      all.measured.push_back(point.measured);
      all.weights.push_back(10 / static_cast<double>(sweep.points.size()));
    }
  }
  all.depends = [](std::size_t /*row*/, std::size_t /*unknown*/) { return true; };
  all.evaluate = [&](const std::vector<Problem::Request>& requests) {
    std::vector<Vector> times(requests.size());
    for (std::size_t i = 0; i < requests.size(); ++i) {
      for (const std::size_t row : requests[i].rows) times[i].push_back(timeOf(terms[row], requests[i].at));
    }
    return times;
  };
  const Estimate start = linearise(all, usual);
  for (const std::string& cluster : clusters) {
    const Problem fold = without(all, [&](std::size_t row) { return *points[row].first == cluster; });
    const Vector constants = extrapolate(fold, start).at;
    for (std::size_t row = 0; row < points.size(); ++row) {
      if (*points[row].first == cluster) points[row].second->predicted = timeOf(terms[row], constants);
    }
  }
  return sweeps;
}

}  // namespace fabsim::calibration
