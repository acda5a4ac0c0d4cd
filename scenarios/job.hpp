#pragma once

#include <map>
#include <string_view>
#include <variant>

#include "scenarios/flow.hpp"

namespace fabsim {

enum class Collective { AllReduce, AllGather, ReduceScatter, Broadcast, Reduce };

// nccl-tests' name: "all_reduce".
std::string_view nameOf(Collective collective);

struct CollectiveJob {
  Collective collective = Collective::AllReduce;
  std::vector<int> hosts;  // in rank order
  int gpus = 0;            // the first so many of each host
  std::vector<Bytes> sizes;
  int iterations = 0;  // nccl-tests' -n
  std::string nccl_version;
  std::map<std::string, std::string> env;
  int traffic_class = 0;  // NCCL_IB_TC, parsed
  Time start;

  bool operator==(const CollectiveJob&) const = default;
};

struct Job {
  std::string name;
  std::string key;  // "jobs.0"
  std::variant<CollectiveJob, FlowsJob> work;

  bool operator==(const Job&) const = default;
};

}  // namespace fabsim
