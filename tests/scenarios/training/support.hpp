#pragma once

#include <gmock/gmock.h>

#include <map>

#include "scenarios/step.hpp"
#include "scenarios/training/training.hpp"
#include "tests/scenarios/support.hpp"

namespace fabsim {

// Llama 3 8B on so many hosts. Settings are within `training`, unless they start with "hosts".
inline Scenario trainingWith(int hosts, const Strings& settings) {
  Strings all{"hosts.count=" + std::to_string(hosts)};
  for (const std::string& setting : settings)
    all.push_back(setting.starts_with("hosts") ? setting : "jobs.0.training." + setting);
  return parseScenario(
      "fabric: {speed: 400G}\njobs: [{training: {model: llama3-8b, batch: {global: 8}, sequence: 8192}}]",
      all);
}

inline Training trainingOf(const Scenario& scenario) {
  return *std::get<StepJob>(scenario.jobs[0].work).training;
}

inline TrainingStep stepWith(int hosts, const Strings& settings) {
  const Scenario scenario = trainingWith(hosts, settings);
  return *stepOf(scenario, scenario.jobs[0]);
}

inline std::string refusalOfStep(int hosts, const Strings& settings) {
  try {
    stepWith(hosts, settings);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace fabsim
