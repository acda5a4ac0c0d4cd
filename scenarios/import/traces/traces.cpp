#include "scenarios/import/traces/traces.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/import/traces/links.hpp"

namespace fabsim::traces {
namespace {

using std::filesystem::path;

// The more a format tells, the earlier it is.
enum class Format { Profile, Chakra, FlightPickle, FlightJson, Other };

constexpr const char* kFormats =
    "PyTorch profiler traces, flight recorder dumps and Chakra's protobuf traces";

bool headHas(std::string_view head, std::string_view words) { return head.find(words) != head.npos; }

bool isPickle(std::string_view head) {
  return head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

Format formatOf(std::string_view head) {
  if (isChakra(head)) return Format::Chakra;
  if (isPickle(head))
    return headHas(head, "pg_config") || headHas(head, "profiling_name") ? Format::FlightPickle
                                                                         : Format::Other;
  const std::size_t start = head.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (start == head.npos || head[start] != '{') return Format::Other;
  if (headHas(head, "\"traceEvents\"") || headHas(head, "\"distributedInfo\"")) return Format::Profile;
  return headHas(head, "\"pg_config\"") || headHas(head, "\"profiling_name\"") ? Format::FlightJson
                                                                               : Format::Other;
}

[[noreturn]] void refuseOtherFormat(const TraceFile& file) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kKnown{
      {{"model_parallel_NPU_group", "an AICB workload"},
       {"comm_type,comm_group", "an AICB workload"},
       {"num_ranks", "a GOAL schedule"},
       {"NCCL INFO", "a log of NCCL"},
       {"\"ctrl_deps\"", "a PyTorch execution trace that chakra_converter has yet to convert"},
       {"ustar", "a tar archive that has yet to be unpacked"},
       {"PK\x03\x04", "a zip archive that has yet to be unpacked"}}};
  for (const auto& [words, name] : kKnown) {
    if (headHas(file.head(), words))
      file.refuse(fmt::format("is {}, which is not read; fabsim reads {}", name, kFormats));
  }
  file.refuse(fmt::format("is {}; fabsim reads {}, in UTF-8 if they are JSON",
                          file.head().empty() ? "empty" : "no trace", kFormats));
}

// Only the files in the best format, since a folder often holds several recordings of one job.
void addFolder(const path& folder, std::map<path, Format>& files) {
  std::map<Format, std::vector<path>> found;
  std::set<path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_directory()) folders.insert(entry.path());
    if (entry.is_regular_file()) found[formatOf(TraceFile(entry.path()).head())].push_back(entry.path());
  }
  found.erase(Format::Other);
  if (found.empty()) {
    refuse(folder,
           fmt::format("holds no trace; fabsim reads {}{}", kFormats,
                       folders.empty() ? ""
                                       : fmt::format(", but not from folders within, such as '{}'",
                                                     input::excerpt(folders.begin()->filename().string()))));
  }
  for (const path& file : found.begin()->second) files[file.lexically_normal()] = found.begin()->first;
}

std::map<path, Format> filesIn(const std::vector<path>& paths) try {
  std::map<path, Format> files;
  for (const path& given : paths) {
    if (is_directory(given)) {
      addFolder(given, files);
      continue;
    }
    if (exists(given) && !is_regular_file(given)) refuse(given, "is neither a plain file nor a folder");
    const TraceFile file(given);
    const Format format = formatOf(file.head());
    if (format == Format::Other && !isPickle(file.head())) refuseOtherFormat(file);
    files[given.lexically_normal()] = format == Format::Other ? Format::FlightPickle : format;
  }
  return files;
} catch (const std::filesystem::filesystem_error& error) {
  refuse(error.path1(), "cannot be read: " + error.code().message());
}

Recording readAs(const path& name, Format format, const Wanted& wanted) {
  TraceFile file(name);
  if (format == Format::Profile) return readProfile(file);
  return format == Format::Chakra ? readChakra(file)
                                  : readFlightRecord(file, format == Format::FlightPickle, wanted);
}

// Generated Chakra traces state no world, but come with a file for every rank.
std::optional<int> worldOfNames(const std::map<path, Format>& files) {
  std::set<int> ranks;
  for (const auto& [name, format] : files)
    ranks.insert(format == Format::Chakra ? rankInName(name).value_or(0) : 0);
  const int count = static_cast<int>(ranks.size());
  return count > 1 && *ranks.rbegin() == count - 1 ? std::optional(count) : std::nullopt;
}

void noteMissingRanks(const std::vector<RankStep>& steps, bool world_stated, RecordedStep& result) {
  if (std::ssize(steps) == result.world) return;
  result.findings.push_back(
      {"trace-some-ranks", Severity::Warning, "",
       fmt::format("The trace has {} of {} ranks. Each of the others is taken to do what the nearest like it "
                   "does, so "
                   "a slow one among them is missed.{}",
                   steps.size(), result.world,
                   world_stated ? "" : " The trace does not say how many ranks it had."),
       "Give every rank's file."});
}

void noteSlowCpu(const std::vector<RankStep>& steps, RecordedStep& result) {
  constexpr double kNotable = 0.1;
  const RankStep& slowest = *std::ranges::max_element(steps, {}, &RankStep::length);
  if (slowest.without_cpu >= scaledBy(slowest.length, 1 - kNotable)) return;
  result.findings.push_back(
      {"trace-slow-cpu", Severity::Warning, "",
       fmt::format("Even with an instant network, rank {}'s GPU waits for its CPU for {:.0f}% of the step. "
                   "Recording slows the CPU, so the network may matter more in the real job.",
                   slowest.rank, 100 * (1 - ratio(slowest.without_cpu, slowest.length))),
       "Compare the recorded step's time with an ordinary one's, and record without with_stack and "
       "record_shapes."});
}

}  // namespace

RecordedStep readRecordedStep(const std::vector<path>& paths, int world) {
  constexpr std::size_t kMostTasks = 32'000'000;
  const std::map<path, Format> files = filesIn(paths);
  RecordedStep result{world};
  Wanted wanted{world};
  std::vector<RankStep> steps;
  std::map<int, path> file_of;
  std::size_t tasks = 0;
  const std::optional<int> counted = worldOfNames(files);
  bool world_stated = false;
  for (const auto& [name, format] : files) {
    const auto& [first_name, first_format] = *files.begin();
    if (std::min(format, Format::FlightPickle) != std::min(first_format, Format::FlightPickle))
      refuse(name, fmt::format("is in another format than {}; give files of one recording",
                               input::oneLine(first_name.string())));
    Recording recording = readAs(name, format, wanted);
    world_stated = world_stated || recording.world;
    if (const int stated = recording.world.value_or(counted.value_or(world)); stated != world) {
      if (steps.empty()) return {stated};
      refuse(name, fmt::format("is of a job of {} ranks, unlike the files before it", stated));
    }
    if (recording.rank >= world)
      refuse(name, fmt::format("is of rank {}, but the job has {} GPUs", recording.rank, world));
    if (const auto [other, fresh] = file_of.emplace(recording.rank, name); !fresh) {
      refuse(name,
             fmt::format(
                 "is of rank {}, as is {}; give one file for each rank, as a list if the folder has more",
                 recording.rank, input::oneLine(other->second.string())));
    }
    for (const Finding& finding : recording.findings) {
      if (std::ranges::count(result.findings, finding.id, &Finding::id) == 0)
        result.findings.push_back(finding);
    }
    steps.push_back(steadyStepOf(std::move(recording), wanted));
    wanted.step = steps.back().number;
    tasks += steps.back().tasks.size();
    if (tasks > kMostTasks)
      refuse(name, fmt::format("brings the step to over {} tasks; give fewer ranks' files", kMostTasks));
  }
  std::ranges::sort(steps, {}, &RankStep::rank);
  result.step = std::make_shared<const TrainingStep>(shareRoles(joinRanks(steps, world)));
  noteMissingRanks(steps, world_stated, result);
  noteSlowCpu(steps, result);
  return result;
}

RecordedStep StepCache::read(const std::vector<path>& paths, int world) {
  const std::scoped_lock lock(mutex_);
  const auto known = steps_.find({paths, world});
  return known != steps_.end() ? known->second : steps_[{paths, world}] = readRecordedStep(paths, world);
}

}  // namespace fabsim::traces
