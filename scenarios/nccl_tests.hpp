#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/job.hpp"

// nccl-tests' conventions, which a simulated run and a real one share: sizes, groups and the table.
namespace fabsim {

Bytes sizeOf(DataType type);

// The buffer is cut into one block for each rank.
bool hasBlocks(Collective collective);
bool hasRoot(Collective collective);
bool reduces(Collective collective);

// The call that nccl-tests makes when asked for a size.
struct Call {
  Bytes size;              // the `size` column
  std::int64_t count = 0;  // the `count` column, and NCCL's argument
  double bus_factor = 1;   // busbw / algbw
};

// `ranks` are those of one group.
Call callOf(Collective collective, DataType type, Bytes asked, int ranks);

// The job's ranks in each communicator, ascending. The first holds rank 0.
std::vector<std::vector<int>> groupsOf(const CollectiveJob& job);

struct Timing {
  double time_us = 0;
  double algbw = 0, busbw = 0;        // GB/s
  std::optional<std::int64_t> wrong;  // absent: not checked
};

Timing timingOf(const Call& call, double time_us);

// Each piece is whole lines. `extra` is appended to the line of names, or to a row; parsers of nccl-tests
// count columns from the left.
class ResultsTable {
 public:
  explicit ResultsTable(const CollectiveJob& job) : job_(job) {}

  static std::string header(const std::string& extra = "");

  // An absent timing is printed as N/A.
  std::string row(const Call& call, const std::optional<Timing>& out_of_place,
                  const std::optional<Timing>& in_place, const std::string& extra = "");

  // The count of wrong values if any row was checked, and the mean bus bandwidth if any was timed.
  std::string footer() const;

 private:
  std::string cells(const std::optional<Timing>& timing);

  const CollectiveJob& job_;
  double bus_total_ = 0;
  int timed_ = 0;
  std::optional<std::int64_t> wrong_;
};

}  // namespace fabsim
