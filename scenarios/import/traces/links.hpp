#pragma once

#include "scenarios/import/traces/rank_step.hpp"

// Joins the ranks' steps at their communicators.
namespace fabsim::traces {

// A communicator as one file has it: a process group, or one direction between two of its ranks.
struct Link {
  enum class Direction { All, Up, Down };  // up is to the higher rank

  const RankStep* step = nullptr;
  const Group* group = nullptr;
  Direction direction = Direction::All;
  std::vector<int> ranks;    // ascending
  std::vector<int> calls{};  // in the step's

  // Numbers that are equal for links of the same kind and shape, and for those with the same calls.
  int shape = 0, sequence = 0;
};

struct Program {
  const RankStep* step = nullptr;
  std::vector<Link> links{};   // in the order of their first calls
  std::vector<int> link_of{};  // by call
};

// One communicator of the job.
struct Joint {
  std::vector<int> ranks;
  std::vector<const Link*> links;  // of each
};

struct JoinedRanks {
  std::vector<Program> programs;  // by file
  std::vector<int> program_of;    // by rank: its own, or one that it is taken to be like
  std::vector<Joint> joints;
  std::vector<std::vector<int>> joints_of;  // by rank and link
};

// As nccl-tests counts it. An all-to-all's may differ from rank to rank.
Bytes wholeSizeOf(const RecordedCall& call, int ranks);

// Empty if the group was given none.
std::string descriptionOf(const Group& group);

// `steps` are in the order of their ranks. Throws InputError if they disagree, or do not tell of the rest.
JoinedRanks joinRanks(const std::vector<RankStep>& steps, int world);

// Gives ranks that make the same calls few roles, and communicators that run side by side one ProcessGroups.
TrainingStep shareRoles(const JoinedRanks& job);

}  // namespace fabsim::traces
