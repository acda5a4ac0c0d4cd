#pragma once

#include <string>
#include <vector>

#include "models/run/run.hpp"
#include "scenarios/load.hpp"

namespace fabsim::testing {

using Settings = std::vector<std::string>;

// `hosts` one-GPU hosts on one 100G switch, with these flows. Settings are as for --set.
Scenario flowsScenario(int hosts, const std::string& flows, const std::vector<std::string>& settings = {});

// One size of allreduce on A100s at 200G, whose PCIe keeps up with the wire.
Scenario collectiveScenario(int hosts, int gpus, const std::string& size, const std::string& env,
                            const std::vector<std::string>& settings = {});

Scenario exampleScenario(const std::string& name, const std::vector<std::string>& settings = {});

inline std::string env(const std::string& setting) { return "jobs.0.env.NCCL_" + setting; }

// Of the last size.
SimulationResult simulate(const Scenario& scenario, const RunOptions& options = {});

// These throw if the job did not finish.
double flowMicroseconds(const SimulationResult& result, std::size_t flow = 0);
double slowestFlowMicroseconds(const SimulationResult& result);
double pointMicroseconds(const SimulationResult& result);
double gigabitsOf(const SimulationResult& result);  // of the first flow

// The failure's id and key, or nothing.
std::string failureOf(const SimulationResult& result);

// The key that the first drop is blamed on, or nothing.
std::string dropKeyOf(const SimulationResult& result);

// RoCEv2 costs 82 bytes a packet on the wire.
inline double wireMicroseconds(double bytes, double gigabits, double payload = 4096) {
  return bytes * (1 + 82 / payload) * 8 / gigabits / 1000;
}

inline constexpr double kMebibyte = 1 << 20;

}  // namespace fabsim::testing
