#pragma once

#include <map>
#include <optional>

#include "scenarios/import/traces/plain_data.hpp"
#include "scenarios/step.hpp"

// What the readers of all formats make of one rank's file.
namespace fabsim::traces {

inline constexpr std::size_t kMostEvents = 16'000'000;  // that are kept of one file

// Numbers values from 0, in the order that they are first met.
template <class Value>
class Numbering {
 public:
  int operator()(const Value& value) { return numbers_.try_emplace(value, size()).first->second; }
  int size() const { return static_cast<int>(numbers_.size()); }

 private:
  std::map<Value, int> numbers_;
};

struct Group {
  std::string name{}, description{};
  std::vector<int> ranks{};  // in the group's order; empty if not recorded
  bool holds_all = false;
};

struct RecordedCall {
  Collective collective = Collective::AllReduce;
  DataType type = DataType::Float;
  Bytes in{};
  std::optional<Bytes> out{};
  int group = 0;  // in Recording::groups
  int root = 0;   // within the group

  bool sends = false;                      // of SendRecv
  std::optional<int> peer{};               // as a rank of the job
  std::optional<int> peer_within_group{};  // or else
  const char* gap = nullptr;               // what is missing; the call is refused if the step has it
};

// A kernel, a copy or some work of the CPU. It follows the earlier ones on its stream, and those in `after`.
struct Op {
  static constexpr int kCpu = 0;

  int stream = kCpu;
  int first_call = 0, calls = 0;  // in Recording::calls; several are a batch
  Time duration{};                // of computing
  std::vector<int> after{};
};

// Ops from `first` up to `end`.
struct StepSpan {
  std::int64_t number = 0;  // the same on all ranks
  int first = 0, end = 0;
  double length = 0;  // as recorded, in any unit
  Time lead{};        // how long the GPU went on with the step before, once the CPU had begun this one
};

struct Recording {
  std::filesystem::path file;
  int rank = 0;
  std::optional<int> world{};
  std::vector<Group> groups{};
  std::vector<RecordedCall> calls{};
  std::vector<Op> ops{};
  std::vector<StepSpan> steps{};
  std::vector<Finding> findings{};  // without keys

  // Adds the group if it is new.
  int groupNamed(const std::string& name);

  // From a list, or the text of one. PyTorch abridges long lists, and leaves that of all ranks empty.
  std::vector<int> ranksIn(const Data& list) const;

  // From PyTorch's list of maps with pg_name, pg_desc and ranks.
  void addGroups(const Data& config);
};

// What the job and the files before this one have settled.
struct Wanted {
  int world = 0;
  std::optional<std::int64_t> step{};
};

// Each throws InputError.
Recording readProfile(TraceFile& file);
Recording readFlightRecord(TraceFile& file, bool pickled, const Wanted& wanted);
Recording readChakra(TraceFile& file);

bool isChakra(std::string_view head);

// From any of PyTorch's names, such as "_allgather_base" or "nccl:send 3->2". Absent for what moves no data.
std::optional<RecordedCall> callNamed(std::string_view name);

// Sets the call's type from any of PyTorch's names, and returns the bytes of so many elements.
Bytes setType(RecordedCall& call, std::string_view type, double elements);

// Of a tensor's dimensions, or a list of those.
double elementsOf(const Data& dimensions);

// The number after "rank", or else the last one.
std::optional<int> rankInName(const std::filesystem::path& file);

// Within the limit of ranks, or else absent.
std::optional<int> rankOf(const Data& value);

Time fromMicroseconds(double time);

}  // namespace fabsim::traces
