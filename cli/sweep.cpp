#include <fmt/core.h>

#include "analysis/mpi/ranks.hpp"
#include "analysis/report/html/page.hpp"
#include "analysis/whatif/sweep.hpp"
#include "analysis/whatif/sweep_report.hpp"
#include "cli/commands.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::cli {
namespace {

struct SweepArguments : ScenarioArguments {
  std::vector<std::string> axes;
  std::string journal;
  SimulationFlags simulation;
  bool threads_given = false;
  bool prints_csv = false;
};

// Without a file, the first case is the baseline.
std::vector<std::string> describedBy(const SweepArguments& arguments, const whatif::Grid& grid) {
  std::vector<std::string> settings = arguments.instead_of_file;
  if (settings.empty()) return settings;
  for (const whatif::Axis& axis : grid.axes()) {
    if (axis.values.front() != "null") settings.push_back(axis.key + "=" + axis.values.front());
  }
  return settings;
}

// Shows each case once those before it are shown, so that the output is the same on any number of threads.
void fillJournal(const whatif::Sweep& sweep, const whatif::Ranks& ranks, whatif::Journal& journal,
                 bool prints_csv, Console& console) {
  using Form = whatif::SweepRows::Form;
  const std::size_t cases = sweep.grid().size(), earlier = journal.finished();
  if (earlier > 0) console.note(fmt::format("fabsim: going on after {} of {} cases", earlier, cases));
  const whatif::SweepRows rows(sweep.grid(), prints_csv ? Form::Csv : Form::Table, sweep.ofSteps());
  const auto show = [&](const std::string& text) {
    return prints_csv ? console.write(Kind::SweepTable, [&] { return text; }) : console.print(text);
  };
  show(rows.heading());
  const std::vector<std::string>& results = journal.results();
  std::size_t shown = 0;
  std::mutex one_at_a_time;
  const auto exchange = [&](const std::string& finished) {
    const std::scoped_lock lock(one_at_a_time);
    const std::optional<std::size_t> next = journal.exchange(finished);
    for (; shown < cases && !results[shown].empty(); ++shown) show(rows.of(results[shown]));
    console.progress(fmt::format("{} of {} cases done", journal.finished(), cases));
    return next;
  };
  ranks.share(sweep, exchange, cases - earlier);
  for (; shown < cases; ++shown) {
    if (!results[shown].empty()) show(rows.of(results[shown]));
  }
}

ExitCode sweepGrid(const SweepArguments& arguments, Console& console) {
  const whatif::Ranks ranks;
  RunOptions options = runOptionsOf(arguments.simulation, console);
  options.on_progress = nullptr;
  options.interrupt = &catchInterrupts();
  if (!ranks.leads()) console.progress("");
  const int cores_each = static_cast<int>(std::thread::hardware_concurrency()) / ranks.onThisMachine();
  if (!arguments.threads_given) options.threads = std::clamp(cores_each, 1, options.threads);
  const whatif::Grid grid(arguments.axes);
  const Settings described = withFlags(arguments.file, describedBy(arguments, grid), arguments.job, console);
  const whatif::Sweep sweep(FixedScenario(arguments.file, described), arguments.settings, grid, options);
  if (!ranks.leads()) {
    ranks.share(sweep, nullptr, 0);
    return Done;
  }

  const std::string fingerprint = sweep.fingerprint();
  const std::string file =
      arguments.journal.empty() ? "fabsim-sweep-" + fingerprint + ".journal" : arguments.journal;
  const std::vector<std::string> inputs = inputsOf({arguments.file}, arguments.job);
  console.outputs.add(Kind::Journal, "--journal", file);
  console.outputs.check();
  whatif::Journal journal(file, fingerprint, sweep.grid().size());
  fillJournal(sweep, ranks, journal, arguments.prints_csv, console);

  const whatif::SweepReport report(sweep.grid(), journal.results(), sweep.ofSteps());
  console.write(Kind::SweepResult, [&] { return report.json(); });
  if (!arguments.prints_csv) {
    console.print(report.notes());
    console.write(Kind::SweepTable, [&] { return report.csv(); });
  } else if (const std::string notes = report.notes(); !notes.empty()) {
    console.note(std::string(input::trimmed(notes)));
  }
  console.write(Kind::Report, [&] {
    return html::page({"sweep", inputs, arguments.settings}, report.json());
  });
  if (report.interrupted()) {
    console.note(fmt::format("fabsim: interrupted after {} of {} cases; the same command goes on from {}",
                             journal.finished(), grid.size(), file));
    return Interrupted;
  }
  journal.discard();
  return report.allDone() ? Done : BadNews;
}

}  // namespace

Action sweepCommand(CLI::App& command, Console& console) {
  const auto arguments = std::make_shared<SweepArguments>();
  addScenarioArguments(command, *arguments);
  addJsonFlag(command, console, Kind::SweepResult);
  command
      .add_option("--vary", arguments->axes,
                  "A key and its values, as in hosts.nic.mtu=1500,4200 or seed=1..8; may be repeated")
      ->required()
      ->type_name("KEY=V1,V2")
      ->allow_extra_args(false);
  addOutput(command, console, "--csv", Kind::SweepTable, "Also write CSV to OUT; with -, print only that");
  command
      .add_option("--journal", arguments->journal,
                  "Where finished cases wait until the sweep ends (default: in this folder)")
      ->type_name("OUT");
  addReportFlag(command, console);
  addSimulationFlags(command, arguments->simulation);
  addJobFlags(command, arguments->job);
  return [arguments, &command, &console] {
    arguments->threads_given = command.count("--threads") > 0;
    arguments->prints_csv =
        command.count("--csv") > 0 && command.get_option("--csv")->as<std::string>() == "-";
    return sweepGrid(*arguments, console);
  };
}

}  // namespace fabsim::cli
