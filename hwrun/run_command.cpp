#include <unistd.h>

#include <ctime>

#include "hwrun/commands.hpp"
#include "hwrun/probe/drivers.hpp"
#include "hwrun/probe/oddities.hpp"
#include "hwrun/probe/sysfs.hpp"
#include "hwrun/probe/wording.hpp"
#include "hwrun/run/differences.hpp"
#include "hwrun/system/files.hpp"
#include "scenarios/format/yaml_reader.hpp"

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
      variables[std::string(word.substr(0, equals))] = word.substr(equals + 1);
    }
  }
  if (variants.size() > 1 && !options.trace.empty())
    throw InputError("--trace records one run, so give --with once");
  if (variants.empty()) variants.emplace_back();
  return variants;
}

// For `hwrun verbs`: keeps the flows jobs, and returns the flow whose ends and settings the sweep takes.
// Without any, that is one between the first two hosts, set up as the first job's connections would be.
Flow keepFlows(Scenario& scenario) {
  const Job first = scenario.jobs.front();
  std::erase_if(scenario.jobs, [](const Job& job) { return !std::holds_alternative<FlowsJob>(job.work); });
  if (!scenario.jobs.empty()) {
    std::vector<Flow>& measured = std::get<FlowsJob>(scenario.jobs.front().work).flows;
    for (Flow& flow : measured) flow.every.reset();
    return measured.front();
  }
  const auto& job = std::get<CollectiveJob>(first.work);
  if (job.hosts.size() < 2)
    scenario.source.refuse(first.key, "`hwrun verbs` needs flows, or a job on two hosts");
  const auto number = [&](const char* name, int otherwise) {
    return job.env.contains(name) ? static_cast<int>(std::strtol(job.env.at(name).c_str(), nullptr, 0))
                                  : otherwise;
  };
  Flow flow;
  flow.from.host = job.hosts[0];
  flow.to.host = job.hosts[1];
  flow.size = Bytes(kLongestWrite);
  flow.traffic_class = job.traffic_class;
  flow.qps = std::clamp(number("NCCL_IB_QPS_PER_CONNECTION", 1), 1, 128);
  flow.transport = {.service_level = number("NCCL_IB_SL", 0),
                    .timeout = number("NCCL_IB_TIMEOUT", 20),
                    .retry_count = number("NCCL_IB_RETRY_CNT", 7)};
  if (const int index = number("NCCL_IB_GID_INDEX", -1); index >= 0) flow.transport.gid_index = index;
  scenario.jobs = {{first.name, first.key, FlowsJob{{flow}}}};
  return flow;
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

// By machine, NIC and port, on the root.
using CounterTable = std::map<std::pair<std::string, std::pair<std::string, int>>, measured::Counters>;

CounterTable readCounters(World& world, const Census& census) {
  CounterTable own;
  if (!census.own.nics.empty()) usleep(20'000);  // the kernel caches hardware counters for about 10 ms
  for (const inventory::Nic& nic : census.own.nics) {
    for (const inventory::Port& port : nic.ports) {
      if (!port.active()) continue;
      measured::Counters& counters = own[{census.own.name, {nic.name, port.number}}];
      counters = readPortCounters("", nic.name, port.number);
      counters.merge(readInterfaceCounters(port));
    }
  }
  CounterTable all;
  for (const std::string& bytes : world.gather(encode(own))) all.merge(decode<CounterTable>(bytes));
  world.barrier();
  return all;
}

// The file has all counters. These are the ones that say a fabric is in trouble.
void printTroubles(Log& log) {
  std::map<std::string, std::uint64_t> growth;
  for (const measured::PortCounters& port : log.run().counters) {
    for (const auto& [name, after] : port.after) {
      const auto before = port.before.find(name);
      if (before == port.before.end() || after <= before->second) continue;
      const std::array words{"pause", "discard", "err", "out_of", "cnp", "ecn", "retr", "wait"};
      if (std::any_of(words.begin(), words.end(),
                      [&](const char* word) { return name.find(word) != std::string::npos; }))
        growth[name.substr(name.find('/') + 1)] += after - before->second;
    }
  }
  for (const auto& [name, amount] : growth)
    log.print(fmt::format("# All NICs together: {} grew by {}\n", name, amount));
}

void runFirstJob(Session& session) {
  const Job& job = session.scenario.jobs.front();
  const auto* flows = std::get_if<FlowsJob>(&job.work);
  Crew crew =
      flows != nullptr ? startFlows(session, job.name, *flows, false) : startCollective(session, job, false);
  Background background(session);
  flows != nullptr ? measureFlows(session, crew, background) : measureCollective(session, crew, background);
  background.dismiss();
  crew.dismiss();
}

void reportOnCluster(Log& log, const Scenario& scenario, const Placement& placement, const Census& census) {
  log.measurement.hosts = census.hosts;
  for (const int host : placement.usedHosts())
    log.measurement.placement[scenario.hosts[host].name] = placement.machineOf(host);
  log.print(fmt::format("# {}: measured. Machines: {}, ranks: {}\n", log.measurement.tool,
                        census.hosts.size(), census.seats.size()));
  if (placement.shared()) {
    log.note({{"shared-hardware", Severity::Info, "hosts",
               "Several hosts share a machine, so these times are not those of a cluster or a fabric.", ""}});
  }
  log.note(placement.findings());
  log.note(findDifferences(scenario, placement, census.hosts));
  log.note(findOddities(census.hosts));
}

}  // namespace

void run(World& world, const RunOptions& options, Log& log) {
  Scenario scenario = loadScenario(options.file, options.settings, options.flags);
  const std::vector<Environment> variants = readVariants(options);
  const auto is_flows = [](const Job& job) { return std::holds_alternative<FlowsJob>(job.work); };
  const bool runs_jobs = !options.verbs || std::any_of(scenario.jobs.begin(), scenario.jobs.end(), is_flows);
  const Flow swept = options.verbs ? keepFlows(scenario) : Flow();
  if (!runs_jobs && options.sweep_iterations == 0)
    throw InputError("-n 0 leaves nothing to do: there are no flows");
  if (is_flows(scenario.jobs.front()) && (!options.trace.empty() || !options.variants.empty()))
    scenario.source.refuse(scenario.jobs.front().key,
                           "--trace and --with are for NCCL, and this job is flows");
  if (scenario.fabric.type == FabricType::Tcp &&
      std::any_of(scenario.jobs.begin(), scenario.jobs.end(), is_flows))
    scenario.source.refuse("fabric.type", "hwrun sends flows as RDMA writes, not over TCP");
  std::vector<std::string> inputs = options.flags.env_files;
  inputs.push_back(options.file);
  if (world.root()) checkTargets({options.json, options.trace}, inputs);
  describeMeasurement(options, log.measurement);
  log.trace.note = options.note;
  checkAgreement(world, options, log.measurement);

  const Census census = takeCensus(world);
  const Placement placement(scenario, census.seats, options.shared);
  if (world.root()) reportOnCluster(log, scenario, placement, census);

  for (std::size_t i = 0; i < variants.size(); ++i) {
    log.measurement.runs.emplace_back().name = scenario.jobs.front().name;
    log.run().settings = variants[i];
    if (!options.variants.empty())
      log.print(fmt::format("#\n# With: {}\n", input::oneLine(options.variants[i])));
    for (const auto& [port, before] : readCounters(world, census))
      log.run().counters.push_back({port.first, port.second.first, port.second.second, before, {}});
    Session session{world, scenario, placement, options.method, variants[i], log};
    if (runs_jobs) runFirstJob(session);
    // Flows calibrate a fabric by their counters, so the sweep's traffic stays out of them.
    if (!runs_jobs) sweepWrites(session, swept, options.sweep_iterations);
    CounterTable after = readCounters(world, census);
    for (measured::PortCounters& port : log.run().counters)
      port.after = after[{port.host, {port.nic, port.port}}];
    printTroubles(log);
    if (!options.shared && scenario.fabric.type != FabricType::Tcp) log.note(checkRdmaWasUsed(log.run()));
    if (options.verbs && runs_jobs && options.sweep_iterations > 0)
      sweepWrites(session, swept, options.sweep_iterations);
  }
  log.measurement.complete = true;
  log.save(true);
}

}  // namespace fabsim::hwrun
