#include "scenarios/step_calls.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace fabsim {

const Role& roleOf(const TrainingStep& step, int rank) {
  return *std::ranges::find_if(step.roles,
                               [&](const Role& role) { return std::ranges::count(role.ranks, rank) > 0; });
}

const std::vector<int>* groupOf(const ProcessGroups& communicator, int rank) {
  const auto group = std::ranges::find_if(communicator.groups, [&](const std::vector<int>& ranks) {
    return std::ranges::binary_search(ranks, rank);
  });
  return group == communicator.groups.end() ? nullptr : &*group;
}

std::vector<RankCalls> callsOf(const TrainingStep& step, int rank) {
  std::vector<RankCalls> all;
  std::map<std::tuple<int, Collective, Bytes, std::vector<int>>, std::size_t> alike;
  std::map<std::pair<int, int>, std::size_t> places;  // by communicator and call
  for (const StepTask& task : roleOf(step, rank).tasks) {
    if (task.computes()) continue;
    const auto [place, is_new] = places.try_emplace({task.communicator, task.call});
    if (is_new) {
      const ProcessGroups& communicator = step.communicators[task.communicator];
      const StepCall& call = communicator.calls[task.call];
      const std::vector<int>& ranks = *groupOf(communicator, rank);
      place->second =
          alike.try_emplace({communicator.kind, call.collective, call.size, ranks}, all.size()).first->second;
      if (place->second == all.size()) all.push_back({communicator.kind, call.collective, call.size, ranks});
    }
    ++all[place->second].count;
  }
  return all;
}

}  // namespace fabsim
