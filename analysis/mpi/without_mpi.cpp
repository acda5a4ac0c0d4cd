#include "analysis/mpi/ranks.hpp"

namespace fabsim::whatif {

Ranks::Ranks() {
  if (launchedWithOthers())
    throw InputError(
        "fabsim: this build has no MPI, so its processes cannot share a sweep; install Open MPI and build "
        "again");
}

void Ranks::share(const Sweep& sweep, const Exchange& journal, std::size_t cases_left) const {
  sweep.work(journal, cases_left);
}

}  // namespace fabsim::whatif
