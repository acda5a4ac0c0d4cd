#include "scenarios/import/traces/links.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "scenarios/format/text.hpp"

namespace fabsim::traces {
namespace {

using Direction = Link::Direction;

// One of the axes along which frameworks lay their ranks out.
struct Axis {
  int stride = 1, size = 1;

  int placeOf(int rank) const { return rank / stride % size; }
};

int firstOfGroupWith(int rank, const std::vector<Axis>& axes) {
  int first = rank;
  for (const Axis& axis : axes) first -= axis.placeOf(rank) * axis.stride;
  return first;
}

// Absent unless the group spans whole axes, so that the job's other ranks form groups like it.
std::optional<std::vector<Axis>> axesOf(const std::vector<int>& ranks) {
  std::vector<Axis> axes;
  const int count = static_cast<int>(ranks.size());
  int inner = 1;
  for (; inner < count; inner *= axes.back().size) {
    Axis axis{ranks[inner] - ranks[0]};
    while (axis.size * inner < count &&
           ranks[axis.size * inner] - ranks[0] == std::int64_t{axis.size} * axis.stride)
      ++axis.size;
    axes.push_back(axis);
  }
  const bool whole = inner == count && std::ranges::all_of(ranks, [&](int rank) {
                       return firstOfGroupWith(rank, axes) == ranks[0];
                     });
  return whole ? std::optional(axes) : std::nullopt;
}

std::string spelled(const Link& link, std::size_t index) {
  if (index >= link.calls.size()) return "missing";
  const RecordedCall& call = link.step->calls[link.calls[index]];
  if (call.collective == Collective::AllToAll) return std::string(nameOf(call.collective));
  return fmt::format("{} of {} bytes", nameOf(call.collective),
                     wholeSizeOf(call, static_cast<int>(link.ranks.size())).count());
}

std::string titleOf(const Link& link) {
  const std::string description = descriptionOf(*link.group);
  return fmt::format("group '{}'", input::excerpt(description.empty() ? link.group->name : description));
}

class RankJoiner {
 public:
  RankJoiner(const std::vector<RankStep>& steps, int world) : world_(world) {
    job_.programs.reserve(steps.size());
    for (const RankStep& step : steps) addProgram(step);
  }

  JoinedRanks join() {
    job_.joints_of.resize(world_);
    for (int rank = 0; rank < world_; ++rank) {
      job_.program_of.push_back(programFor(rank));
      for (const Link& link : job_.programs[job_.program_of.back()].links) addToJoint(rank, link);
    }
    for (const Joint& joint : job_.joints) checkAgreement(joint);
    return std::move(job_);
  }

 private:
  void addProgram(const RankStep& step) {
    Program& program = job_.programs.emplace_back(Program{&step});
    Numbering<std::tuple<int, bool, std::optional<int>>> numbers;
    std::map<int, int> strides;  // by group, between the rank and its peers
    for (const RecordedCall& call : step.calls) {
      const int link = numbers({call.group, call.sends, call.peer});
      if (link == std::ssize(program.links)) {
        const Group& group = step.groups[call.group];
        const Direction direction = !call.peer                               ? Direction::All
                                    : call.sends == (*call.peer > step.rank) ? Direction::Up
                                                                             : Direction::Down;
        program.links.push_back(
            {&step, &group, direction, call.peer ? std::vector{step.rank, *call.peer} : group.ranks});
        std::ranges::sort(program.links.back().ranks);
        if (call.peer) strides[call.group] = std::gcd(strides[call.group], *call.peer - step.rank);
      }
      program.links[link].calls.push_back(static_cast<int>(program.link_of.size()));
      program.link_of.push_back(link);
    }
    std::vector<Axis>& axes = peer_axes_.emplace_back();
    axes.reserve(strides.size());
    for (const auto& [group, stride] : strides)
      axes.push_back({stride, static_cast<int>(step.groups[group].ranks.size())});
    Numbering<std::tuple<std::string, std::vector<int>, Direction, int>> twins;
    for (Link& link : program.links) {
      std::vector<int> offsets = link.ranks;
      for (int& offset : offsets) offset -= link.ranks.front();
      // Groups of the same ranks are told apart by the order of their first calls, since their names are
      // those of this rank's groups only.
      int twin = 0;
      for (int known = twins.size();
           twins({descriptionOf(*link.group), link.ranks, link.direction, twin}) < known;)
        ++twin;
      link.shape = shapes_({descriptionOf(*link.group), offsets, link.direction, twin});
      std::vector<std::string> calls;
      calls.reserve(link.calls.size());
      for (std::size_t i = 0; i < link.calls.size(); ++i) calls.push_back(spelled(link, i));
      link.sequence = sequences_(calls);
    }
  }

  // A rank without a file is like the nearest that has the same place among those that send to each other.
  int programFor(int rank) const {
    const auto distance = [&](std::size_t index) { return std::abs(job_.programs[index].step->rank - rank); };
    std::optional<int> nearest;
    for (int i = 0; i < std::ssize(job_.programs); ++i) {
      const bool alike = std::ranges::all_of(peer_axes_[i], [&](const Axis& axis) {
        return axis.placeOf(rank) == axis.placeOf(job_.programs[i].step->rank);
      });
      if (alike && (!nearest || distance(i) < distance(*nearest))) nearest = i;
    }
    if (nearest) return *nearest;
    refuse(job_.programs.front().step->file,
           fmt::format(
               "has sends or receives, so it does not tell what rank {} does; give a file from each pipeline "
               "stage, and from each place in a context-parallel group",
               rank));
  }

  int firstRankFor(int rank, const Link& link) {
    if (rank == link.step->rank || link.direction != Direction::All)
      return link.ranks.front() + rank - link.step->rank;
    if (std::ranges::binary_search(link.ranks, rank)) return link.ranks.front();
    if (!axes_.contains(&link)) axes_[&link] = axesOf(link.ranks);
    const std::optional<std::vector<Axis>>& axes = axes_[&link];
    return axes ? firstOfGroupWith(rank, *axes) : -1;
  }

  void addToJoint(int rank, const Link& link) {
    const int first = firstRankFor(rank, link);
    if (first < 0 || first + link.ranks.back() - link.ranks.front() >= world_) {
      refuse(link.step->file,
             fmt::format(
                 "its {} follows no pattern that tells which group rank {} is in; give that rank's file too",
                 titleOf(link), rank));
    }
    const int index = joints_({link.shape, first});
    if (index == std::ssize(job_.joints)) {
      Joint& joint = job_.joints.emplace_back(Joint{link.ranks, std::vector<const Link*>(link.ranks.size())});
      for (int& member : joint.ranks) member += first - link.ranks.front();
    }
    Joint& joint = job_.joints[index];
    const auto place = std::ranges::lower_bound(joint.ranks, rank);
    if (place == joint.ranks.end() || *place != rank)
      refuse(link.step->file,
             fmt::format("its {} does not tell which group rank {} is in", titleOf(link), rank));
    joint.links[place - joint.ranks.begin()] = &link;
    job_.joints_of[rank].push_back(index);
  }

  std::string whoIs(int rank) const {
    const RankStep& step = *job_.programs[job_.program_of[rank]].step;
    if (step.rank == rank) return fmt::format("rank {}", rank);
    return fmt::format("rank {} (which has no file, and is taken to be like rank {})", rank, step.rank);
  }

  void checkAgreement(const Joint& joint) const {
    const auto first = std::ranges::find_if(joint.links, [](const Link* link) { return link != nullptr; });
    const Link& link = **first;
    for (std::size_t i = 0; i < joint.ranks.size(); ++i) {
      const Link* other = joint.links[i];
      if (other != nullptr && other->sequence == link.sequence) continue;
      std::size_t call = 0;
      while (other != nullptr && spelled(link, call) == spelled(*other, call)) ++call;
      refuse(
          link.step->file,
          fmt::format("the ranks disagree: call {} of the step on {} is {} for {}, but {} for {}", call + 1,
                      titleOf(link), spelled(link, call), whoIs(joint.ranks[first - joint.links.begin()]),
                      other == nullptr ? "missing" : spelled(*other, call), whoIs(joint.ranks[i])));
    }
  }

  int world_;
  JoinedRanks job_;
  std::vector<std::vector<Axis>> peer_axes_;  // by program
  std::map<const Link*, std::optional<std::vector<Axis>>> axes_;
  Numbering<std::tuple<std::string, std::vector<int>, Direction, int>> shapes_;
  Numbering<std::vector<std::string>> sequences_;
  Numbering<std::pair<int, int>> joints_;  // by shape and first rank
};

}  // namespace

Bytes wholeSizeOf(const RecordedCall& call, int ranks) {
  using enum Collective;
  const Bytes out = call.out.value_or(Bytes()), larger = std::max(call.in, out),
              smaller = std::min(call.in, out);
  if (call.collective == AllGather || call.collective == Gather || (call.collective == Scatter && call.out))
    return (smaller > Bytes() ? smaller : larger) * ranks;
  return larger;
}

std::string descriptionOf(const Group& group) {
  return group.description == "undefined" ? "" : group.description;
}

JoinedRanks joinRanks(const std::vector<RankStep>& steps, int world) {
  return RankJoiner(steps, world).join();
}

}  // namespace fabsim::traces
