#include <ctime>

#include "hwrun/commands.hpp"
#include "hwrun/probe/probe.hpp"
#include "hwrun/probe/wording.hpp"
#include "hwrun/run/placement.hpp"
#include "hwrun/system/files.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/measurements/verbs_jobs.hpp"

namespace fabsim::hwrun {
namespace {

std::vector<Environment> readVariants(const RunOptions& options) {
  std::vector<Environment> variants;
  for (const std::string& text : options.variants) {
    Environment& variables = variants.emplace_back();
    for (const std::string_view word : input::split(text, ' ')) {
      if (word.empty()) continue;
      const std::size_t equals = word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
      if (!word.starts_with("NCCL_") || equals >= word.size() - 1 || word[equals] != '=')
        throw InputError(fmt::format("--with {}: expected NCCL_NAME=VALUE, with spaces between several",
                                     input::excerpt(text)));
      if (word.starts_with("NCCL_TESTS_"))
        throw InputError(fmt::format("--with {}: is for nccl-tests, not NCCL; the job's `split` makes groups",
                                     input::excerpt(word)));
      variables[std::string(word.substr(0, equals))] = word.substr(equals + 1);
    }
  }
  if (variants.size() > 1 && !options.trace.empty())
    throw InputError("--trace records one run, so give --with once");
  if (variants.empty()) variants.emplace_back();
  return variants;
}

void describeMeasurement(const RunOptions& options, measured::Measurement& measurement) {
  std::array<char, 32> started{};
  const std::time_t now = std::time(nullptr);
  std::strftime(started.data(), started.size(), "%FT%TZ", std::gmtime(&now));
  measurement.tool = "hwrun " FABSIM_VERSION;
  measurement.started = started.data();
  measurement.note = options.note;
  measurement.shared_hardware = options.shared;
  if (isRegularFile(options.file)) measurement.scenario = input::readFile(options.file);
  for (const auto& [name, value] : options.flags.values) {
    if (!value.empty()) measurement.overrides.push_back(fmt::format("--{} {}", name, value));
  }
  for (const std::string& file : options.flags.env_files)
    measurement.overrides.push_back("--env-file " + file);
  for (const std::string& setting : options.settings) measurement.overrides.push_back("--set " + setting);
}

// Ranks that disagree would wait for each other in different steps.
void checkAgreement(World& world, const RunOptions& options, const measured::Measurement& measurement) {
  const std::string own =
      measurement.tool + measurement.scenario + encode(measurement.overrides) + encode(options.variants) +
      encode(std::array{options.method.samples, options.sweep_iterations, int{options.shared},
                        int{options.verbs}, int{options.method.checks}, int{options.method.traces}});
  if (world.broadcast(own) != own)
    throw InputError(
        fmt::format("rank {} has another scenario, other flags or another hwrun than rank 0", world.rank()));
}

void runFirstJob(Session& session) {
  const Job& job = session.scenario.jobs.front();
  WorkerGroup workers = startJob(session, job, false);
  Background background(session);
  if (std::holds_alternative<FlowsJob>(job.work)) measureFlows(session, workers, background);
  if (std::holds_alternative<CollectiveJob>(job.work)) measureCollective(session, workers, background);
  if (std::holds_alternative<StepJob>(job.work)) measureStep(session, workers, background);
  background.shutDown();
  workers.shutDown();
}

void reportOnCluster(Log& log, const Scenario& scenario, const Placement& placement,
                     const Inventory& inventory) {
  log.measurement.hosts = inventory.hosts;
  for (const int host : placement.usedHosts())
    log.measurement.placement[scenario.hosts[host].name] = placement.machineOf(host);
  log.print(fmt::format("# {}: measured. Machines: {}, ranks: {}\n", log.measurement.tool,
                        inventory.hosts.size(), inventory.locations.size()));
  if (placement.shared()) {
    log.note({{"shared-hardware", Severity::Info, "hosts",
               "Several hosts share a machine, so these times are not those of a cluster or a fabric.", ""}});
  }
  log.note(placement.findings());
  log.note(findDifferences(scenario, placement, inventory.hosts));
  log.note(findOutliers(inventory.hosts));
}

}  // namespace

void run(World& world, const RunOptions& options, output::Outputs& outputs, Log& log) {
  Scenario scenario = loadScenario(options.file, options.settings, options.flags);
  const std::vector<Environment> variants = readVariants(options);
  const auto is_flows = [](const Job& job) { return std::holds_alternative<FlowsJob>(job.work); };
  const bool runs_jobs = !options.verbs || std::ranges::any_of(scenario.jobs, is_flows);
  const std::vector<int> launched_for = hostsOf(scenario);
  const Flow swept = options.verbs ? keepFlows(scenario) : Flow();
  if (!runs_jobs && options.sweep_iterations == 0)
    throw InputError("-n 0 leaves nothing to do: there are no flows");
  if (is_flows(scenario.jobs.front()) && (!options.trace.empty() || !options.variants.empty()))
    scenario.source.refuse(scenario.jobs.front().key,
                           "--trace and --with are for NCCL, and this job is flows");
  if (std::holds_alternative<StepJob>(scenario.jobs.front().work) && !options.trace.empty()) {
    scenario.source.refuse(scenario.jobs.front().key,
                           "--trace is for a collective, and this job is a step; --json lists its calls");
  }
  if (scenario.fabric.type == FabricType::Tcp && std::ranges::any_of(scenario.jobs, is_flows))
    scenario.source.refuse("fabric.type", "hwrun sends flows as RDMA writes, not over TCP");
  outputs.addInput(options.file);
  for (const std::string& file : options.flags.env_files) outputs.addInput(file);
  if (world.root()) outputs.check();
  describeMeasurement(options, log.measurement);
  log.trace.note = options.note;
  checkAgreement(world, options, log.measurement);

  const Inventory inventory = gatherInventory(world);
  const Placement placement(scenario, inventory.locations, options.shared, launched_for);
  if (world.root()) reportOnCluster(log, scenario, placement, inventory);

  for (std::size_t i = 0; i < variants.size(); ++i) {
    log.measurement.runs.emplace_back().name = scenario.jobs.front().name;
    log.run().settings = variants[i];
    if (!options.variants.empty())
      log.print(fmt::format("#\n# With: {}\n", input::oneLine(options.variants[i])));
    readCountersBefore(world, inventory, log);
    Session session{world, scenario, placement, options.method, variants[i], log};
    if (runs_jobs) runFirstJob(session);
    // Flows calibrate a fabric by their counters, so the sweep's traffic stays out of them.
    if (!runs_jobs) sweepWrites(session, swept, options.sweep_iterations);
    readCountersAfter(world, inventory, log);
    if (!options.shared && scenario.fabric.type != FabricType::Tcp) log.note(checkRdmaWasUsed(log.run()));
    if (options.verbs && runs_jobs && options.sweep_iterations > 0)
      sweepWrites(session, swept, options.sweep_iterations);
  }
  log.measurement.complete = true;
  log.save(true);
}

}  // namespace fabsim::hwrun
