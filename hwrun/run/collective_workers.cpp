#include "hwrun/probe/wording.hpp"
#include "hwrun/run/session.hpp"
#include "scenarios/nccl_tests.hpp"
#include "scenarios/ranks.hpp"

namespace fabsim::hwrun {
namespace {

constexpr const char* kProfiler = "NCCL_PROFILER_PLUGIN";
constexpr const char* kOwnProfiler = "STATIC_PLUGIN";  // NCCL then looks in the program itself

// nccl-tests places and groups its ranks by these. Here the scenario does.
constexpr std::array kUnheeded{"NCCL_TESTS_SPLIT", "NCCL_TESTS_SPLIT_MASK", "NCCL_TESTS_DEVICE"};

// Ranks on one machine talk through its loopback interface, unless the user says otherwise.
Environment sharingDefaults() {
  return {{"NCCL_SOCKET_IFNAME", "lo"}, {"NCCL_IB_DISABLE", "1"}, {"NCCL_RAS_ENABLE", "0"}};
}

// What the scenario and the command line ask for.
Environment wantedBy(const Session& session, const CollectiveJob& job, bool background) {
  Environment wanted = background ? Environment() : session.settings;
  wanted.insert(job.env.begin(), job.env.end());
  return wanted;
}

Environment variablesOf(const Session& session, const CollectiveJob& job, int host, bool background) {
  Environment variables = wantedBy(session, job, background);
  variables.merge(environment());
  if (session.placement.shared()) {
    variables["NCCL_HOSTID"] = fmt::format("hwrun-{}", host);
    if (session.placement.onOneMachine()) variables.merge(sharingDefaults());
  }
  if (!background) variables.emplace(kProfiler, kOwnProfiler);
  if (!background && session.method.traces && variables[kProfiler] != kOwnProfiler)
    throw InputError("--trace needs NCCL's profiler interface for itself; unset NCCL_PROFILER_PLUGIN");
  return variables;
}

std::vector<CollectivePart> partsOf(const Session& session, const Job& listed, bool background) {
  const auto& job = std::get<CollectiveJob>(listed.work);
  const std::vector<std::vector<int>> groups = groupsOf(job);
  const bool shared = session.placement.shared();
  std::vector<CollectivePart> parts(rankCount(job));
  for (const std::vector<int>& group : groups) {
    if (group.size() != groups.front().size())
      session.scenario.source.refuse(listed.key + ".split", "hwrun needs groups of one size");
    const auto ranks = static_cast<int>(group.size());
    for (int rank = 0; rank < ranks; ++rank) {
      const int member = group[rank];
      parts[member] = {
          job.collective,
          job.type,
          shared ? session.placement.placeOnMachine(job.hosts[member]) : placeOf(job, member).gpu,
          shared,
          rank,
          ranks,
          job.root,
          std::ranges::max_element(job.sizes)->count(),
          background,
          toMicroseconds(job.start)};
    }
  }
  return parts;
}

void checkGpus(Session& session, const CollectiveJob& job, const WorkerGroup& workers,
               const std::vector<GpuReport>& reports) {
  std::map<std::pair<std::string, std::string>, std::size_t> users;
  for (std::size_t member = 0; member < reports.size(); ++member) {
    const auto [first, is_new] =
        users.emplace(std::pair(session.placement.machineOf(placeOf(job, static_cast<int>(member)).host),
                                reports[member].address),
                      member);
    if (!is_new && !session.placement.shared()) {
      throw Failure(
          fmt::format("{} and {} have the same GPU; too few are visible. To share one, give --share-gpu",
                      workers.members()[first->second].label, workers.members()[member].label));
    }
    if (reports[member].nccl_version != reports.front().nccl_version) {
      throw Failure(fmt::format("{} has NCCL {}, but {} has {}", workers.members()[member].label,
                                reports[member].nccl_version, workers.members().front().label,
                                reports.front().nccl_version));
    }
  }
}

// What shaped the run, without what hwrun set for its own ends. Other variables may hold secrets.
Environment reported(const std::string& answer, bool shared) {
  auto variables = decode<Environment>(answer);
  std::erase_if(variables, [](const auto& variable) { return !variable.first.starts_with("NCCL_"); });
  for (const char* name : kUnheeded) variables.erase(name);
  if (shared) variables.erase("NCCL_HOSTID");
  if (variables.contains(kProfiler) && variables[kProfiler] == kOwnProfiler) variables.erase(kProfiler);
  return variables;
}

void noteDifferences(Session& session, const Job& listed, const WorkerGroup& workers,
                     const std::string& version, const std::vector<std::string>& environments,
                     const Environment& wanted) {
  const auto& job = std::get<CollectiveJob>(listed.work);
  const bool shared = session.placement.shared();
  const auto differs = [&](const std::string& key, const std::string& message) {
    session.log.note(
        {{"differs", Severity::Warning, listed.key + key, listed.key + key + ": " + message, ""}});
  };
  if (!(version + ".").starts_with(job.nccl_version + "."))
    differs(".nccl_version",
            fmt::format("{} in the scenario, but the library is {}.", job.nccl_version, version));
  if (job.gpus_per_process > 1) {
    differs(
        ".gpus_per_process",
        fmt::format("{} in the scenario, but hwrun gives each GPU a process, which is faster at small sizes.",
                    job.gpus_per_process));
  }
  for (const char* name : kUnheeded) {
    if (decode<Environment>(environments.front()).contains(name))
      differs(".env", fmt::format("{} is set, but only the scenario places and groups hwrun's ranks.", name));
  }
  const Environment first = reported(environments.front(), shared);
  for (const auto& [name, value] : first) {
    // NVIDIA's containers and build recipes set the first two, which NCCL does not read.
    if (name == "NCCL_VERSION" || name == "NCCL_HOME" || name.starts_with("NCCL_DEBUG")) continue;
    if (!wanted.contains(name) && !(shared && sharingDefaults().contains(name)))
      differs(".env", fmt::format("the environment or nccl.conf adds {}={}.", name, input::excerpt(value)));
  }
  std::vector<std::string> others;
  for (std::size_t member = 1; member < environments.size(); ++member) {
    if (reported(environments[member], shared) != first) others.push_back(workers.members()[member].label);
  }
  if (!others.empty())
    differs(".env", fmt::format("the NCCL_ variables of {} are not those of rank 0.", someOf(others)));
}

void describeRun(Session& session, const Job& listed, const GpuReport& gpu, const Environment& variables) {
  const auto& job = std::get<CollectiveJob>(listed.work);
  measured::Run& run = session.log.run();
  trace::Trace& trace = session.log.trace;
  run.collective = nameOf(job.collective);
  run.type = trace.type = nameOf(job.type);
  run.nodes = trace.nodes = static_cast<int>(job.hosts.size());
  run.gpus_per_node = trace.gpus_per_node = job.gpus;
  run.groups = static_cast<int>(groupsOf(job).size());
  run.iterations = job.iterations;
  run.warmup = job.warmups;
  run.gpu = trace.gpu = gpu.model;
  run.nccl_version = trace.nccl_version = gpu.nccl_version;
  run.cuda_runtime = gpu.cuda_runtime;
  run.cuda_driver = gpu.cuda_driver;
  run.env = trace.env = variables;
}

}  // namespace

WorkerGroup startCollective(Session& session, const Job& listed, bool background) {
  const auto& job = std::get<CollectiveJob>(listed.work);
  const std::vector<CollectivePart> parts = partsOf(session, listed, background);
  std::vector<WorkerGroup::Member> members;
  for (int member = 0; member < std::ssize(parts); ++member) {
    const int host = placeOf(job, member).host;
    members.push_back({session.placement.rankOf(host, placeOf(job, member).gpu),
                       fmt::format("rank {} of {} on {}", member, input::excerpt(listed.name),
                                   session.placement.machineOf(host))});
  }
  WorkerGroup workers(session.world, std::move(members), "hwrun-gpu", kCollectiveRole, [&](int member) {
    return variablesOf(session, job, placeOf(job, member).host, background);
  });

  std::vector<GpuReport> reports;
  for (const std::string& answer : workers.ask(Step::Open, [&](int member) { return encode(parts[member]); }))
    reports.push_back(decode<GpuReport>(answer));
  checkGpus(session, job, workers, reports);

  std::vector<std::string> ids;
  std::vector<std::size_t> group_of(parts.size());
  for (const std::vector<int>& group : groupsOf(job)) {
    for (const int member : group) group_of[member] = ids.size();
    ids.push_back(reports.empty() ? "" : reports[group.front()].group_id);
  }
  ids = decode<std::vector<std::string>>(session.world.broadcast(encode(ids)));
  const std::vector<std::string> environments =
      workers.ask(Step::Join, [&](int member) { return ids[group_of[member]]; });
  if (!session.world.root()) return workers;
  noteDifferences(session, listed, workers, reports.front().nccl_version, environments,
                  wantedBy(session, job, background));
  if (!background)
    describeRun(session, listed, reports.front(), reported(environments.front(), session.placement.shared()));
  return workers;
}

}  // namespace fabsim::hwrun
