#include "scenarios/import/traces/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::traces {
namespace {

bool mentions(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

Profile::ApiCall::Kind kindOfApiCall(std::string_view name) {
  using enum Profile::ApiCall::Kind;
  if (mentions(name, "StreamWaitEvent")) return StreamWait;
  if (mentions(name, "StreamSynchronize")) return StreamSync;
  if (mentions(name, "EventSynchronize")) return EventSync;
  return mentions(name, "Synchronize") || name == "cudaFree" ? DeviceSync : Other;
}

class ProfileReader {
 public:
  explicit ProfileReader(TraceFile& file) : file_(file), recording_{file.path()} {}

  Recording read() {
    const Data document = readJson(file_, {{"distributedInfo"},
                                           "traceEvents",
                                           {"ph",
                                            "cat",
                                            "name",
                                            "tid",
                                            "ts",
                                            "dur",
                                            "args",
                                            "correlation",
                                            "stream",
                                            "device",
                                            "Collective name",
                                            "In msg nelems",
                                            "Out msg nelems",
                                            "dtype",
                                            "Group size",
                                            "Process Group Name",
                                            "Process Group Description",
                                            "Process Group Ranks",
                                            "Global rank start",
                                            "Global rank stride",
                                            "Rank",
                                            "Src Rank",
                                            "Dst Rank",
                                            "Input Dims",
                                            "Input type",
                                            "wait_on_stream",
                                            "wait_on_cuda_event_record_corr_id"},
                                           [this](const Data& event) { add(event); }});
    const Data& info = memberOf(document, "distributedInfo");
    const std::optional<int> rank = rankOf(memberOf(info, "rank"));
    recording_.rank = rank.value_or(rankInName(file_.path()).value_or(0));
    recording_.world = rankOf(memberOf(info, "world_size"));
    recording_.addGroups(memberOf(info, "pg_config"));
    for (const auto& [index, group] : groups_) completeGroup(recording_.groups[index], group);
    if (profile_.kernels.empty())
      file_.refuse("has no GPU kernels; record with ProfilerActivity.CUDA as well as ProfilerActivity.CPU");
    if (nccl_devices_.size() > 1) file_.refuse("calls NCCL on several GPUs; only one GPU a process is read");
    std::ranges::sort(profile_.api_calls, {}, &Profile::ApiCall::correlation);
    std::ranges::sort(profile_.kernels, {}, [](const Profile::Kernel& kernel) {
      return std::pair(kernel.correlation, kernel.start);
    });
    profile_.streams = streams_.size() + 1;
    chooseAnnouncements();
    findSteps();
    traceOps(profile_, recording_);
    return std::move(recording_);
  }

 private:
  static constexpr int kMostStreams = 512;

  // An event on the CPU that may describe a call. Older versions say less in their records than in the
  // annotations within them.
  struct Mention {
    enum class Source { BatchEnd, EmptyRecord, Annotation, Record };

    Profile::Announcement announcement;
    Source source;
  };

  void add(const Data& event) {
    const Data &time = memberOf(event, "ts"), &duration = memberOf(event, "dur"),
               &args = memberOf(event, "args");
    const std::string category = input::lowered(textOf(memberOf(event, "cat")));
    if (!time.is_number() || !duration.is_number()) {
      if (memberOf(event, "ph") == "X") file_.refuse("has an event whose ts or dur is not a number");
      return;
    }
    const double start = time.get<double>(), end = start + std::max(duration.get<double>(), 0.0);
    const std::string& name = textOf(memberOf(event, "name"));
    const std::int64_t correlation = integerOf(memberOf(args, "correlation")).value_or(0);
    if (correlation > 0 && (category.ends_with("runtime") || category == "cuda_driver")) {
      const int thread = threads_(integerOf(memberOf(event, "tid")).value_or(0));
      profile_.api_calls.push_back({start, end, correlation, thread, kindOfApiCall(name)});
    } else if (category == "kernel" || category.ends_with("memcpy") || category.ends_with("memset")) {
      const bool nccl = name.starts_with("nccl") || name.starts_with("rccl") || name.starts_with("void nccl");
      if (!nccl) noteOtherLibrary(name);
      if (nccl) nccl_devices_.insert(integerOf(memberOf(args, "device")).value_or(0));
      profile_.kernels.push_back({start, end, correlation, streamOf(memberOf(args, "stream")), nccl});
    } else if (category == "cuda_sync") {
      addWait(name, args, correlation);
    } else if (category == "cpu_op" || category == "user_annotation" || category == "operator") {
      addCpuEvent(name, args, start, end);
    }
    if (profile_.api_calls.size() + profile_.kernels.size() + profile_.waits.size() + mentions_.size() +
            profile_.steps.size() + updates_.size() >
        kMostEvents)
      file_.refuse(fmt::format("has over {} kernels and CUDA calls; record fewer steps", kMostEvents));
  }

  void noteOtherLibrary(std::string_view kernel) {
    for (const std::string_view library : {"deep_ep", "nvshmem", "userbuffers", "multimem_", "mscclpp"}) {
      if (has_other_library_ || kernel.find(library) == std::string_view::npos) continue;
      has_other_library_ = true;
      recording_.findings.push_back(
          {"trace-other-library", Severity::Warning, "",
           fmt::format("Kernels with {} in their names communicate without NCCL. They count as computing, "
                       "and take as long as they did whatever the network.",
                       library),
           "To see what the network does to that traffic, record a run that uses NCCL for it."});
    }
  }

  int streamOf(const Data& stream) {
    if (streams_.size() > kMostStreams) file_.refuse(fmt::format("has over {} streams", kMostStreams));
    return 1 + streams_(integerOf(stream).value_or(0));
  }

  void addWait(const std::string& name, const Data& args, std::int64_t correlation) {
    const Data& stream = memberOf(args, "stream");
    const std::int64_t record = integerOf(memberOf(args, "wait_on_cuda_event_record_corr_id")).value_or(-1);
    if (name == "Stream Sync") {
      profile_.waits[correlation] = {Op::kCpu, streamOf(stream), correlation};
    } else if (record >= 0) {
      profile_.waits[correlation] = {name == "Event Sync" ? Op::kCpu : streamOf(stream),
                                     streamOf(memberOf(args, "wait_on_stream")), record};
    }
  }

  void addCpuEvent(std::string_view name, const Data& args, double start, double end) {
    constexpr std::string_view kStep = "ProfilerStep#";
    if (name.starts_with(kStep)) {
      profile_.steps.push_back({start, end, input::digitsValue(name.substr(kStep.size())).value_or(0)});
    } else if (name.starts_with("Optimizer.step#")) {
      updates_.emplace_back(end, optimizers_(std::string(name)));
    } else if (name == "nccl:coalesced") {
      mentions_.push_back({{start, end}, Mention::Source::BatchEnd});
    } else if (name == "record_param_comms") {
      const std::string& collective = textOf(memberOf(args, "Collective name"));
      if (collective.empty() || collective == "wait") {
        mentions_.push_back({{start, end}, Mention::Source::EmptyRecord});
      } else if (const auto call = callNamed(collective)) {
        mentions_.push_back({{start, end, described(*call, args)}, Mention::Source::Record});
      }
    } else if (auto call = name.starts_with("nccl:") ? callNamed(name) : std::nullopt) {
      const Data &types = memberOf(args, "Input type"), &dimensions = memberOf(args, "Input Dims");
      call->in =
          setType(*call, types.is_array() && !types.empty() ? textOf(types[0]) : "", elementsOf(dimensions));
      call->group = recording_.groupNamed("");
      mentions_.push_back({{start, end, *call}, Mention::Source::Annotation});
    }
  }

  RecordedCall described(RecordedCall call, const Data& args) {
    const auto bytes = [&](std::string_view name) {
      const auto elements = static_cast<double>(integerOf(memberOf(args, name)).value_or(-1));
      return setType(call, textOf(memberOf(args, "dtype")), elements);
    };
    call.in = bytes("In msg nelems");
    call.out = bytes("Out msg nelems");
    // A call's "Rank" is its root or its peer, if it has one.
    const std::optional<int> rank = rankOf(memberOf(args, "Rank"));
    if (hasRoot(call.collective)) call.root = rank.value_or(0);
    if (call.collective == Collective::SendRecv) {
      call.peer = rankOf(memberOf(args, call.sends ? "Dst Rank" : "Src Rank"));
      call.peer_within_group = rank;
    }
    const Data& name = memberOf(args, "Process Group Name");
    call.group =
        recording_.groupNamed(name.is_string() ? textOf(name) : "of " + memberOf(args, "Group size").dump());
    groups_.try_emplace(call.group, args);
    return call;
  }

  // From a call's own record, where the trace's list of groups lacks it.
  void completeGroup(Group& group, const Data& args) const {
    if (group.description.empty()) group.description = textOf(memberOf(args, "Process Group Description"));
    if (group.ranks.empty()) group.ranks = recording_.ranksIn(memberOf(args, "Process Group Ranks"));
    if (!group.ranks.empty()) return;
    const std::optional<int> size = rankOf(memberOf(args, "Group size"));
    const bool all = size == recording_.world;
    const std::optional<int> first = all ? 0 : rankOf(memberOf(args, "Global rank start"));
    const std::optional<int> stride = all ? 1 : rankOf(memberOf(args, "Global rank stride"));
    if (!size || !first || !stride) return;
    Data ranks = Data::array();
    for (std::int64_t i = 0; i < *size; ++i) ranks.push_back(*first + i * *stride);
    group.ranks = recording_.ranksIn(ranks);
  }

  // Of mentions that lie within one another, the most telling describes the call, for the time of the
  // outermost.
  void chooseAnnouncements() {
    std::ranges::sort(mentions_, {}, [](const Mention& mention) {
      return std::pair(mention.announcement.start, -mention.announcement.end);
    });
    for (std::size_t first = 0, next = 0; first < mentions_.size(); first = next) {
      Mention best = mentions_[first];
      for (next = first + 1;
           next < mentions_.size() && mentions_[next].announcement.start < best.announcement.end; ++next) {
        if (mentions_[next].source < best.source) continue;
        best.source = mentions_[next].source;
        best.announcement.call = mentions_[next].announcement.call;
      }
      if (best.source == Mention::Source::BatchEnd) {
        if (!profile_.announcements.empty()) profile_.announcements.back().end = best.announcement.end;
        continue;
      }
      (best.source == Mention::Source::EmptyRecord ? profile_.work_waits : profile_.announcements)
          .push_back(best.announcement);
    }
  }

  void findSteps() {
    std::ranges::sort(profile_.steps, {}, &Profile::Step::start);
    if (!profile_.steps.empty() || profile_.api_calls.empty()) return;
    std::ranges::sort(updates_);
    // A job may have several optimizers, one after another or one inside another.
    const int last = updates_.empty() ? 0 : updates_.back().second;
    std::erase_if(updates_, [&](const auto& update) { return update.second != last; });
    for (int i = 1; i < std::ssize(updates_); ++i)
      profile_.steps.push_back({updates_[i - 1].first, updates_[i].first, i});
    if (!profile_.steps.empty()) return;
    const double end = std::ranges::max(profile_.api_calls, {}, &Profile::ApiCall::end).end;
    profile_.steps.push_back({profile_.api_calls.front().start, end + 1, 0});
    if (!updates_.empty()) return;
    recording_.findings.push_back(
        {"trace-unmarked", Severity::Warning, "",
         "The trace marks no steps, so the whole of it is taken as one step.",
         "Give the profiler a schedule, and call its step() after each training step."});
  }

  TraceFile& file_;
  Recording recording_;
  Profile profile_;
  std::vector<Mention> mentions_;
  std::vector<std::pair<double, int>> updates_;  // when each ended, and of which optimizer
  Numbering<std::string> optimizers_;
  bool has_other_library_ = false;
  std::map<int, Data> groups_;  // the first record of each
  std::set<std::int64_t> nccl_devices_;
  Numbering<std::int64_t> streams_, threads_;
};

}  // namespace

Recording readProfile(TraceFile& file) { return ProfileReader(file).read(); }

}  // namespace fabsim::traces
