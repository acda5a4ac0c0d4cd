#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "scenarios/format/text.hpp"
#include "scenarios/import/traces/recording.hpp"

namespace fabsim::traces {
namespace {

struct FlightEntry {
  RecordedCall call;
  std::int64_t sequence = 0;  // among its group's collectives, on every rank
  int thread = 0;             // which tells the forward pass from the backward
};

// Entries from `first` up to `end` repeat with this period, at least twice.
struct Repeat {
  int first = 0, end = 0, period = 0;
};

// The repeat with the most weight. `weights` are those of all entries before each.
std::optional<Repeat> heaviestRepeat(const std::vector<int>& kinds,
                                     const std::vector<std::int64_t>& weights) {
  const int count = static_cast<int>(kinds.size());
  std::optional<Repeat> best;
  std::int64_t most = 0;
  for (int period = 1; 2 * period <= count && most < weights.back(); ++period) {
    // Any repeat holds an entry of every `period`, so only those are tried.
    for (int at = 0; at + period < count; at += period) {
      int first = at;
      while (first > 0 && kinds[first - 1] == kinds[first - 1 + period]) --first;
      while (at + period < count && kinds[at] == kinds[at + period]) ++at;
      const std::int64_t weight = weights[at + period] - weights[first];
      if (at - first < period || weight <= most) continue;
      best = {first, at + period, period};
      most = weight;
    }
  }
  return best;
}

class FlightReader {
 public:
  explicit FlightReader(TraceFile& file) : file_(file), recording_{file.path()} {}

  Recording read(bool pickled, const Wanted& wanted) {
    const Data document = (pickled ? readPickle : readJson)(
        file_, {{"pg_config"},
                "entries",
                {"record_id", "process_group", "collective_seq_id", "profiling_name", "input_sizes",
                 "input_dtypes", "output_sizes", "output_dtypes", "state", "retired", "thread_name"},
                [this](const Data& entry) { add(entry); }});
    if (entries_.empty()) {
      file_.refuse(
          "holds no calls of NCCL; for a flight recorder's dump, set TORCH_FR_BUFFER_SIZE and "
          "TORCH_NCCL_TRACE_BUFFER_SIZE above 0");
    }
    if (!any_finished_)
      file_.refuse(
          "holds only calls that had not finished, as a dump of a hung job may, and so no whole step");
    for (const auto& [name, config] : memberOf(document, "pg_config").items()) {
      Group& group = recording_.groups[recording_.groupNamed(name)];
      group.ranks = recording_.ranksIn(memberOf(config, "ranks"));
      group.description = textOf(memberOf(config, "desc"));
      if (name == "0" && !group.ranks.empty()) recording_.world = std::ssize(group.ranks);
    }
    const std::optional<int> rank = rankInName(file_.path());
    if (!rank) file_.refuse("does not say whose dump it is; end its name with the rank, as in flight_0");
    recording_.rank = *rank;
    const Repeat repeat = steadyRepeat();
    const int last = lastOfStep(repeat, wanted);
    addOps(last + 1 - repeat.period, last + 1);
    recording_.steps.push_back(
        {wanted.step.value_or(entries_[last].sequence), 0, static_cast<int>(recording_.ops.size())});
    recording_.findings.push_back(
        {"trace-no-compute", Severity::Warning, "",
         fmt::format("A flight recorder's dump has no computing, so the step is only its {} calls, one after "
                     "another. They repeat {} times in the dump.",
                     repeat.period, (repeat.end - repeat.first) / repeat.period),
         "Record with the PyTorch profiler to learn how much of that time computing hides."});
    return std::move(recording_);
  }

 private:
  static constexpr std::size_t kMostEntries = 100'000;  // the latest are kept

  void add(const Data& entry) {
    const std::string& name = textOf(memberOf(entry, "profiling_name"));
    std::optional<RecordedCall> call = name.starts_with("nccl:") ? callNamed(name) : std::nullopt;
    const auto bytes = [&](const std::string& side) {
      const Data &sizes = memberOf(entry, side + "_sizes"), &types = memberOf(entry, side + "_dtypes");
      Bytes total;
      for (std::size_t i = 0; sizes.is_array() && i < sizes.size() && total.count() < (1LL << 60); ++i)
        total += setType(*call, types.is_array() && i < types.size() ? textOf(types[i]) : "",
                         elementsOf(sizes[i]));
      return total;
    };
    // The entry that closes a batch has no tensors.
    if (!call || (memberOf(entry, "input_sizes").empty() && memberOf(entry, "output_sizes").empty())) return;
    call->out = bytes("output");
    call->in = bytes("input");
    const Data& group = memberOf(entry, "process_group");
    if (!group.is_array() || group.empty())
      call->gap = "names no process group; record with a recent PyTorch";
    call->group = recording_.groupNamed(call->gap == nullptr ? textOf(group[0]) : "");
    if (entries_.empty()) wrapped_ = integerOf(memberOf(entry, "record_id")).value_or(0) > 0;
    any_finished_ =
        any_finished_ || memberOf(entry, "state") == "completed" || memberOf(entry, "retired") != false;
    entries_.push_back({*call,
                        integerOf(memberOf(entry, "collective_seq_id")).value_or(0) & ((1LL << 62) - 1),
                        threads_(textOf(memberOf(entry, "thread_name")).substr(0, 16))});
    if (entries_.size() > kMostEntries) entries_.pop_front();
  }

  // The step is the block of calls whose repeats fill most of the dump. Start-up can broadcast at length, and
  // with repeats of its own, so broadcasts hardly count.
  Repeat steadyRepeat() {
    Numbering<std::tuple<Collective, int, bool, std::optional<int>, Bytes, int>> numbers;
    std::vector<int> kinds;
    std::vector<std::int64_t> weights{0};
    for (const auto& [call, sequence, thread] : entries_) {
      const Bytes size = call.collective == Collective::AllToAll ? Bytes() : call.in;
      kinds.push_back(
          numbers({call.collective, call.group, call.sends, call.peer_within_group, size, thread}));
      weights.push_back(weights.back() + (call.collective == Collective::Broadcast ? 1 : 1000));
    }
    const Repeat repeat = heaviestRepeat(kinds, weights).value_or(Repeat());
    const std::set<int> repeated(kinds.begin() + repeat.first, kinds.begin() + repeat.end);
    // Layers and microbatches repeat too, but other large calls then end the step.
    bool others_follow = false;
    for (int i = repeat.end; i < std::ssize(entries_); ++i)
      others_follow = others_follow || (!repeated.contains(kinds[i]) && entries_[i].call.in >= mebibytes(1));
    const double share = static_cast<double>(weights[repeat.end] - weights[repeat.first]) /
                         static_cast<double>(weights.back());
    constexpr const char* kFix =
        "Dump the flight recorder during training, with a buffer that holds three steps or more.";
    if (share < (others_follow ? 0.9 : 0.25))
      file_.refuse(fmt::format("has {} calls, in which no whole step repeats. {}", entries_.size(), kFix));
    std::set<int> groups;
    for (int i = repeat.first; i < repeat.end; ++i) groups.insert(entries_[i].call.group);
    const bool idle_group =
        std::ranges::any_of(recording_.groups, [&, index = 0](const Group& group) mutable {
          return !groups.contains(index++) && group.ranks.size() > 1 && group.description != "default_pg";
        });
    if (others_follow || (wrapped_ && idle_group)) {
      recording_.findings.push_back(
          {"trace-partial-step", Severity::Warning, "",
           "The job makes other calls than those that repeat in the dump, so these may be "
           "a microbatch or a layer, and not a whole step.",
           kFix});
    }
    return repeat;
  }

  // Ranks agree on where a step ends by the number of a collective on their widest group. Ranks are not
  // dumped at quite the same time, so the last step is avoided.
  int lastOfStep(const Repeat& repeat, const Wanted& wanted) const {
    const auto width = [&](int index) {
      const RecordedCall& call = entries_[index].call;
      const Group& group = recording_.groups[call.group];
      return std::tuple(call.collective != Collective::SendRecv,
                        group.ranks.empty() ? wanted.world : std::ssize(group.ranks),
                        std::string_view(group.description), call.group);
    };
    const int steps = (repeat.end - repeat.first) / repeat.period;
    const int first = repeat.first + std::max(steps - 2, 1) * repeat.period;
    int last = first;
    for (int i = first; i < first + repeat.period; ++i) last = width(i) >= width(last) ? i : last;
    if (!wanted.step || entries_[last].call.collective == Collective::SendRecv) return last;
    const std::int64_t stride =
        std::max<std::int64_t>(entries_[last].sequence - entries_[last - repeat.period].sequence, 1);
    const auto distance = [&](int index) {
      const std::int64_t apart = std::abs(entries_[index].sequence - *wanted.step);
      return std::pair(apart % stride, apart);
    };
    for (int i = repeat.first + repeat.period - 1; i < repeat.end; ++i) {
      if (width(i) == width(last) && distance(i) < distance(last)) last = i;
    }
    return last;
  }

  // Collectives follow one another. A dump does not say what waits for a send or a receive, so nothing does.
  void addOps(int first, int end) {
    Numbering<std::tuple<int, bool, std::optional<int>>> directions;
    std::vector<int> collective;
    for (int i = first; i < end; ++i) {
      const RecordedCall& call = recording_.calls.emplace_back(entries_[i].call);
      const bool paired = call.collective == Collective::SendRecv;
      recording_.ops.push_back(
          {.stream = paired ? 2 + directions({call.group, call.sends, call.peer_within_group}) : 1,
           .first_call = i - first,
           .calls = 1,
           .after = collective});
      if (!paired) collective = {i - first};
    }
  }

  TraceFile& file_;
  Recording recording_;
  std::deque<FlightEntry> entries_;
  Numbering<std::string> threads_;
  bool wrapped_ = false, any_finished_ = false;
};

}  // namespace

Recording readFlightRecord(TraceFile& file, bool pickled, const Wanted& wanted) {
  return FlightReader(file).read(pickled, wanted);
}

}  // namespace fabsim::traces
