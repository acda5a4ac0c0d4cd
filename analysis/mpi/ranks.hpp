#pragma once

#include <cstdlib>

#include "analysis/whatif/sweep.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::whatif {

// Whether Open MPI's, MPICH's or Slurm's launcher started several processes. Starting MPI to ask takes a
// second.
inline bool launchedWithOthers() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return input::digitsValue(size) > 1;
  }
  return false;
}

// The processes that a launcher started for one sweep; without a launcher, this one alone. Rank 0 deals out
// the cases, and works too.
class Ranks {
 public:
  // Throws InputError under a launcher if fabsim was built without MPI.
  Ranks();

  bool leads() const { return rank_ == 0; }
  int count() const { return count_; }
  int onThisMachine() const { return local_count_; }

  // Every rank calls this once; only rank 0 needs a `journal`. Throws InputError if their sweeps differ. It
  // ends MPI only on success, since a rank that leaves without doing so makes the launcher stop the others.
  void share(const Sweep& sweep, const Exchange& journal, std::size_t cases_left) const;

 private:
  int rank_ = 0, count_ = 1, local_count_ = 1;
};

}  // namespace fabsim::whatif
