#include "hwrun/run/observed_calls.hpp"

#include <algorithm>

#include "scenarios/nccl_tests.hpp"

namespace fabsim::hwrun {
namespace {

// By nccl-tests' name and size. NCCL knows an alltoall, gather or scatter only as sends and receives.
std::pair<Collective, std::int64_t> identify(const std::vector<Request>& requests, std::int64_t ranks) {
  using enum Collective;
  static const std::map<std::string, Collective> kFunctions{{"AllReduce", AllReduce},
                                                            {"AllGather", AllGather},
                                                            {"ReduceScatter", ReduceScatter},
                                                            {"Broadcast", Broadcast},
                                                            {"Reduce", Reduce}};
  if (const auto named = kFunctions.find(requests.front().function); named != kFunctions.end())
    return {named->second, requests.front().bytes * (hasBlocks(named->second) ? ranks : 1)};
  std::int64_t sends = 0, sent = 0, received = 0;
  for (const Request& request : requests) {
    sends += request.function == "Send" ? 1 : 0;
    (request.function == "Send" ? sent : received) += request.bytes;
  }
  const bool from_all = std::ssize(requests) - sends == ranks;
  if (sends == ranks) return {from_all ? AllToAll : Scatter, sent};
  return from_all ? std::pair(Gather, received) : std::pair(SendRecv, requests.front().bytes);
}

}  // namespace

std::vector<measured::Calls> observedCalls(const std::vector<Observation>& by_rank,
                                           const std::vector<std::string>& kinds) {
  std::map<std::uint64_t, std::vector<int>> members;
  for (int rank = 0; rank < std::ssize(by_rank); ++rank) {
    for (const std::uint64_t communicator : by_rank[rank].communicators)
      members[communicator].push_back(rank);
  }
  std::vector<measured::Calls> all;
  std::map<std::tuple<std::string, Collective, std::int64_t, std::vector<int>>, std::size_t> alike;
  for (const std::vector<Request>& requests : by_rank.front().calls) {
    if (requests.empty()) continue;
    const int communicator = requests.front().communicator;
    const std::string& kind = kinds.at(communicator);
    const std::vector<int>& ranks = members.at(by_rank.front().communicators.at(communicator));
    const auto [collective, bytes] = identify(requests, std::ssize(ranks));
    const auto [entry, is_new] = alike.try_emplace({kind, collective, bytes, ranks}, all.size());
    if (is_new) all.push_back({std::string(nameOf(collective)), bytes, ranks, 0, kind});
    ++all[entry->second].count;
  }
  return all;
}

}  // namespace fabsim::hwrun
