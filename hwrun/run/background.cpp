#include <algorithm>

#include "hwrun/run/session.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::hwrun {

WorkerGroup startJob(Session& session, const Job& job, bool background) {
  if (const auto* flows = std::get_if<FlowsJob>(&job.work))
    return startFlows(session, job.name, *flows, background);
  return (std::holds_alternative<StepJob>(job.work) ? startStep : startCollective)(session, job, background);
}

Background::Background(Session& session) : world_(session.world) {
  for (std::size_t i = 1; i < session.scenario.jobs.size(); ++i) {
    const Job& job = session.scenario.jobs[i];
    Operation operation;
    if (const auto* work = std::get_if<CollectiveJob>(&job.work)) {
      const auto ranks = static_cast<int>(groupsOf(*work).front().size());
      operation.count = callOf(work->collective, work->type, work->sizes.front(), ranks).count;
    }
    entries_.push_back({&job, startJob(session, job, true), operation});
  }
}

std::vector<std::string> Background::time(WorkerGroup& workers, const Operation& operation) {
  for (Entry& entry : entries_) entry.workers.ask(Step::Arm, encode(entry.operation));
  // Nothing sleeps from the untimed operation to the start. Waking NCCL's threads would show in small sizes.
  workers.tell(Step::Arm, encode(operation));
  workers.awaitOwn(false);
  world_.spinBarrier();
  for (Entry& entry : entries_) entry.workers.tell(Step::Go);
  std::vector<std::string> times = workers.ask(Step::Go);

  // A collective can only end once all its ranks have queued as many operations.
  for (Entry& entry : entries_) entry.workers.tell(Step::Stop);
  for (Entry& entry : entries_) {
    std::int64_t most = 0;
    for (const std::string& answer : entry.workers.collect())
      most = std::max(most, decode<std::int64_t>(answer));
    for (const std::string& answer : entry.workers.ask(Step::Drain, world_.broadcast(encode(most)))) {
      entry.progress.finished += decode<Progress>(answer).finished;
      entry.progress.total_us += decode<Progress>(answer).total_us;
    }
  }
  return times;
}

std::vector<measured::Background> Background::takeProgress() {
  std::vector<measured::Background> all;
  for (Entry& entry : entries_) {
    const auto [finished, total_us] = std::exchange(entry.progress, {});
    // Each rank of a collective or a step counts every one.
    const auto counters = ncclJobOf(*entry.job) != nullptr ? std::ssize(entry.workers.members()) : 1;
    all.push_back({entry.job->name, finished / counters, std::nullopt});
    if (all.back().finished > 0) all.back().time_us = total_us / static_cast<double>(finished);
  }
  return all;
}

void Background::shutDown() {
  for (Entry& entry : entries_) entry.workers.shutDown();
}

}  // namespace fabsim::hwrun
