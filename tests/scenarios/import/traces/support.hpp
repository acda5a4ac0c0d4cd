#pragma once

#include <fmt/format.h>

#include <map>

#include "scenarios/input_error.hpp"
#include "scenarios/step.hpp"
#include "tests/scenarios/support.hpp"

namespace fabsim {

inline std::string traceScenario(const std::filesystem::path& trace, int ranks) {
  return fmt::format("hosts: {{count: {}, gpus: 1}}\nfabric: {{speed: 100G}}\njobs:\n  - trace: {}\n", ranks,
                     trace.string());
}

inline TrainingStep recordedIn(const Scenario& scenario) {
  return *std::get<StepJob>(scenario.jobs.at(0).work).recorded;
}

inline TrainingStep stepIn(const std::filesystem::path& trace, int ranks) {
  return recordedIn(parseScenario(traceScenario(trace, ranks)));
}

inline testing::AssertionResult refusesTrace(const std::filesystem::path& trace, int ranks,
                                             const std::string& words) {
  return contains(refusalOf(traceScenario(trace, ranks)), words);
}

inline const Role& roleWith(const TrainingStep& step, int rank) {
  return *std::ranges::find_if(step.roles,
                               [&](const Role& role) { return std::ranges::count(role.ranks, rank) > 0; });
}

// Each as "all_reduce 4096 [0,1]", and a send as "sendrecv 64 [1,0]" from its first rank.
inline Strings callsOfRank(const TrainingStep& step, int rank) {
  Strings calls;
  for (const StepTask& task : roleWith(step, rank).tasks) {
    if (task.computes()) continue;
    const ProcessGroups& communicator = step.communicators.at(task.communicator);
    const StepCall& call = communicator.calls.at(task.call);
    for (std::vector<int> group : communicator.groups) {
      if (call.sends.contains({1, 0})) std::ranges::reverse(group);
      if (std::ranges::count(group, rank) > 0)
        calls.push_back(
            fmt::format("{} {} [{}]", nameOf(call.collective), call.size.count(), fmt::join(group, ",")));
    }
  }
  return calls;
}

// In microseconds, if the rank never waits for another and the calls of each kind take this long.
inline double lengthWith(const TrainingStep& step, const std::vector<double>& call_us, int rank = 0) {
  std::vector<double> ends;
  std::map<int, double> streams;
  for (const StepTask& task : roleWith(step, rank).tasks) {
    double& end = streams[task.computes() ? task.stream : ~task.communicator];
    for (const int earlier : task.after) end = std::max(end, ends.at(earlier));
    end += task.computes() ? toMicroseconds(task.compute) * step.slowdownOf(rank)
                           : call_us.at(step.communicators[task.communicator].kind);
    ends.push_back(end);
  }
  return std::ranges::max(ends);
}

// Writes a PyTorch profiler trace. Calls of CUDA take no time unless it is given, and must be added in order.
class ProfileText {
 public:
  struct Call {
    std::string name = "allreduce";
    int elements = 1024;
    std::string group = "default_pg", ranks = "[0, 1]";
    std::string more{};  // arguments, each with a comma after it
  };

  explicit ProfileText(int rank = 0, int world = 2) : rank_(rank), world_(world) {}

  ProfileText& event(const std::string& category, const std::string& name, double start, double length,
                     const std::string& args = "") {
    events_.push_back(fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "tid": 1, "ts": {}, "dur": {}, "args": {{{}}}}})",
        category, name, 5e12 + start, length, args));
    return *this;
  }
  ProfileText& step(int number, double start, double length) {
    return event("user_annotation", fmt::format("ProfilerStep#{}", number), start, length);
  }
  ProfileText& api(const std::string& name, double start, double length = 0) {
    return event("cuda_runtime", name, start, length, fmt::format(R"("correlation": {})", ++correlation_));
  }
  ProfileText& wait(double at) { return api("cudaStreamWaitEvent", at); }
  ProfileText& kernel(double launch, double start, double length, int stream = 7,
                      const std::string& name = "gemm") {
    return api("cudaLaunchKernel", launch).onGpu("kernel", name, start, length, stream);
  }
  ProfileText& onGpu(const std::string& category, const std::string& name, double start, double length,
                     int stream, const std::string& more = "") {
    return event(category, name, start, length,
                 fmt::format(R"({}"stream": {}, "correlation": {})", more, stream, correlation_));
  }
  ProfileText& record(double at, const Call& call) {
    return event(
        "cpu_op", "record_param_comms", at, 0,
        fmt::format(
            R"({0}"Collective name": "{1}", "In msg nelems": {2}, "dtype": "Float", )"
            R"("Process Group Name": "{3}{4}", "Process Group Description": "{3}", "Process Group Ranks": "{4}"{5})",
            call.more, call.name, call.elements, call.group, call.ranks,
            call.more.find("Out msg") == std::string::npos
                ? fmt::format(R"(, "Out msg nelems": {})", call.elements)
                : ""));
  }
  ProfileText& nccl(double launch, double start, double length, int stream = 20) {
    return kernel(launch, start, length, stream, "ncclDevKernel_SendRecv");
  }
  ProfileText& call(double launch, double start, double length, const Call& call, int stream = 20) {
    return record(launch, call).nccl(launch, start, length, stream);
  }

  int correlation() const { return correlation_; }
  std::string text() const {
    return fmt::format(R"({{"distributedInfo": {{"rank": {}, "world_size": {}}}, "traceEvents": [{}]}})",
                       rank_, world_, fmt::join(events_, ",\n"));
  }
  std::filesystem::path writeTo(const ScratchFolder& folder) const {
    return folder.write(fmt::format("worker{}.json", rank_), text());
  }

 private:
  int rank_, world_, correlation_ = 0;
  Strings events_;
};

}  // namespace fabsim
