#include <mpi.h>

#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include "analysis/mpi/ranks.hpp"

namespace fabsim::whatif {
namespace {

enum Tag { Result, NextCase, Leaving };

constexpr std::int64_t kNoCase = -1;

// MPI's own waiting would spin, and take a core from the simulations.
MPI_Status awaitMessage() {
  MPI_Status status;
  for (int arrived = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status);
    if (arrived != 0) return status;
  }
}

void serveRanks(const Exchange& journal, int others) {
  while (others > 0) {
    MPI_Status status = awaitMessage();
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string finished(length, '\0');
    MPI_Recv(finished.data(), length, MPI_CHAR, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    if (status.MPI_TAG == Leaving) {
      --others;
      continue;
    }
    const std::optional<std::size_t> index = journal(finished);
    const std::int64_t next = index ? static_cast<std::int64_t>(*index) : kNoCase;
    MPI_Send(&next, 1, MPI_INT64_T, status.MPI_SOURCE, NextCase, MPI_COMM_WORLD);
  }
}

void workForLeader(const Sweep& sweep, std::size_t share) {
  std::mutex one_at_a_time;
  const auto exchange = [&](const std::string& finished) -> std::optional<std::size_t> {
    const std::scoped_lock lock(one_at_a_time);
    MPI_Send(finished.data(), static_cast<int>(finished.size()), MPI_CHAR, 0, Result, MPI_COMM_WORLD);
    awaitMessage();
    std::int64_t next = kNoCase;
    MPI_Recv(&next, 1, MPI_INT64_T, 0, NextCase, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return next == kNoCase ? std::nullopt : std::optional<std::size_t>(next);
  };
  sweep.work(exchange, share);
  MPI_Send(nullptr, 0, MPI_CHAR, 0, Leaving, MPI_COMM_WORLD);
}

}  // namespace

Ranks::Ranks() {
  if (!launchedWithOthers()) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &count_);
  if (provided < MPI_THREAD_SERIALIZED) throw InputError("fabsim: this MPI library does not allow threads");
  if (count_ == 1)
    throw InputError(
        "fabsim: the launcher started several processes, but MPI does not join them; use the mpirun of the "
        "MPI that fabsim was built with");
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &local_count_);
  MPI_Comm_free(&machine);
}

void Ranks::share(const Sweep& sweep, const Exchange& journal, std::size_t cases_left) const {
  if (count_ == 1) return sweep.work(journal, cases_left);
  const std::string own = sweep.fingerprint();
  std::string leaders = own;
  MPI_Bcast(leaders.data(), static_cast<int>(leaders.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  if (own != leaders)
    throw InputError("fabsim: rank " + std::to_string(rank_) +
                     " has another scenario, other flags or another fabsim than rank 0");
  std::uint64_t share = (cases_left + count_ - 1) / count_;
  MPI_Bcast(&share, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);

  if (leads()) {
    std::future<void> server = std::async(std::launch::async, [&] { serveRanks(journal, count_ - 1); });
    sweep.work(journal, share);
    server.get();
  } else {
    workForLeader(sweep, share);
  }
  MPI_Finalize();
}

}  // namespace fabsim::whatif
