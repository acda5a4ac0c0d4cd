#include "hwrun/probe/wording.hpp"
#include "hwrun/run/observed_calls.hpp"
#include "hwrun/run/session.hpp"
#include "hwrun/run/step_plan.hpp"
#include "scenarios/step_calls.hpp"

namespace fabsim::hwrun {
namespace {

// The watched step comes first, and warms up as well.
constexpr int kWarmUpSteps = 1;

void watchCalls(Session& session, WorkerGroup& workers, const TrainingStep& step) {
  workers.ask(Step::Check, [](int member) { return encode(Operation{.traces = member == 0}); });
  std::vector<Observation> observations;
  for (const std::string& answer : workers.ask(Step::Collect))
    observations.push_back(decode<Observation>(answer));
  std::vector<std::string> kinds;
  for (const ProcessGroups& communicator : step.communicators) {
    if (groupOf(communicator, 0) != nullptr) kinds.push_back(step.kinds[communicator.kind]);
  }
  if (!session.world.root() || kinds.empty()) return;

  Log& log = session.log;
  if (!observations.front().watched) {
    log.print("# Listing the calls needs NCCL 2.27 or later, with NCCL_PROFILER_PLUGIN unset.\n#\n");
    return;
  }
  log.run().calls = observedCalls(observations, kinds);
  log.save();
  log.print(fmt::format("# What rank 0 asked of NCCL in one step\n#{:>9} {:>14} {:>12} {:>7}  {}\n",
                        "traffic", "collective", "size (B)", "calls", "ranks"));
  for (const measured::Calls& calls : log.run().calls) {
    std::vector<std::string> ranks(calls.ranks.size());
    std::ranges::transform(calls.ranks, ranks.begin(), [](int rank) { return textOf(rank); });
    log.print(fmt::format("{:>10} {:>14} {:>12} {:>7}  {}\n", input::excerpt(calls.kind), calls.collective,
                          calls.bytes, calls.count, someOf(ranks)));
  }
  log.print("#\n");
}

measured::StepTiming summarise(const TrainingStep& step, const std::vector<double>& samples, Time instant) {
  measured::StepTiming summary{measured::timingOf(samples), toMicroseconds(instant)};
  if (step.tokens) summary.tokens_per_s = *step.tokens / summary.timing.time_us * kSecondUs;
  if (step.at_peak) summary.mfu = toMicroseconds(*step.at_peak) / summary.timing.time_us;
  return summary;
}

std::string describe(const measured::StepTiming& step) {
  std::string text = fmt::format("# Step time: {:.3f} ms", step.timing.time_us / 1e3);
  if (const std::string spread = spreadOf(step.timing); !spread.empty()) text += ", spread " + spread;
  if (step.tokens_per_s) text += fmt::format(", {:.0f} tokens/s", *step.tokens_per_s);
  if (step.mfu) text += fmt::format(", MFU {:.1f}%", 100 * *step.mfu);
  return text +
         fmt::format(
             "\n# The calls are real, but the GPUs only wait for as long as the scenario says that they "
             "compute.\n# Those waits alone would take {:.3f} ms.\n",
             step.without_calls_us / 1e3);
}

}  // namespace

WorkerGroup startStep(Session& session, const Job& job, bool background) {
  const std::shared_ptr<const TrainingStep> step = stepOf(session.scenario, job);
  const StepPlan plan(*step);
  if (!plan.canFinish()) session.scenario.source.refuse(job.key, "its calls wait for each other in a cycle");
  session.log.note(step->findings);
  std::vector<std::vector<int>> groups;
  for (const ProcessGroups& communicator : step->communicators)
    groups.insert(groups.end(), communicator.groups.begin(), communicator.groups.end());
  return startNccl(session, job, background, groups,
                   [&](int rank, const GpuUse& use) { return encode(plan.partOf(rank, use)); });
}

void measureStep(Session& session, WorkerGroup& workers, Background& background) {
  const Job& listed = session.scenario.jobs.front();
  const auto& job = std::get<StepJob>(listed.work);
  const std::shared_ptr<const TrainingStep> step = stepOf(session.scenario, listed);
  const Time instant = StepPlan(*step).timeWithInstantCalls();
  Log& log = session.log;
  log.print(fmt::format("# A training step on {} ranks: {} hosts x {} {}, NCCL {}, median of {}\n#\n",
                        workers.members().size(), job.hosts.size(), job.gpus, log.run().gpu,
                        log.run().nccl_version, session.method.samples));
  watchCalls(session, workers, *step);
  workers.ask(Step::WarmUp, encode(Operation{.iterations = kWarmUpSteps}));

  std::vector<double> samples;
  for (int sample = 0; sample < session.method.samples; ++sample) {
    double slowest = 0;
    for (const std::string& answer : background.time(workers, {}))
      slowest = std::max(slowest, decode<double>(answer));
    if (!session.world.root()) continue;
    samples.push_back(slowest);
    log.run().step = summarise(*step, samples, instant);
    log.save();
  }
  log.run().background = background.takeProgress();
  if (const std::optional<measured::StepTiming>& timed = log.run().step) log.print(describe(*timed));
  log.print(log.run().background);
}

}  // namespace fabsim::hwrun
