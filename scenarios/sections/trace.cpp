#include "scenarios/sections/trace.hpp"

#include <fmt/core.h>

#include "scenarios/import/traces/traces.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/slowdowns.hpp"

namespace fabsim::input {
namespace {

traces::RecordedStep recordedStepOf(const Node& trace, int world, FileTexts& files) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(trace.children.size());
  for (const Node& path : trace.children) paths.emplace_back(path.text);
  if (!files.steps) files.steps = std::make_shared<traces::StepCache>();
  try {
    return files.steps->read(paths, world);
  } catch (const InputError& error) {
    trace.refuse(error.what());
  }
}

}  // namespace

void readTrace(const Section& job, const std::vector<Host>& hosts, FileTexts& files, StepJob& work,
               Findings& findings) {
  const Node& trace = job.get("trace");
  const traces::RecordedStep recorded = recordedStepOf(trace, rankCount(work), files);
  if (!recorded.step) {
    int gpus = std::min(work.gpus, recorded.world);
    while (recorded.world % gpus != 0) --gpus;
    trace.refuse(fmt::format(
        "was recorded on {} GPUs, but the job has {}; give it {} with gpus: {}", recorded.world,
        rankCount(work), gpus == recorded.world ? "1 host" : fmt::format("{} hosts", recorded.world / gpus),
        gpus));
  }
  for (Finding finding : recorded.findings) {
    finding.key = trace.path;
    findings.add(finding);
  }
  work.recorded = recorded.step;
  std::vector<double> slowdowns = slowdownsOf(hosts, work, [&](int rank, const GpuCompute& gpu) {
    return recorded.step->slowdownOf(rank) / gpu.speed;
  });
  if (slowdowns == recorded.step->slowdowns) return;
  auto step = std::make_shared<TrainingStep>(*recorded.step);
  step->slowdowns = std::move(slowdowns);
  work.recorded = std::move(step);
}

}  // namespace fabsim::input
