#include "hwrun/system/world.hpp"

#include <fmt/core.h>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "hwrun/system/encoding.hpp"
#include "hwrun/system/process.hpp"

namespace fabsim::hwrun {
namespace {

enum Tag { Data, Alarm, RollCall };

// For a live rank to notice a failure and answer.
constexpr double kGraceSeconds = 5;

constexpr const char* kSrunWithoutMpi = "srun started several tasks that MPI cannot join; give it --mpi=pmix";

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Failure(fmt::format("MPI failed: {}", text.data()));
}

int countOf(const std::string& message) {
  if (message.size() > INT_MAX) throw Failure("a message between ranks is over 2 GiB");
  return static_cast<int>(message.size());
}

bool arrived(int source, Tag tag, MPI_Status* status = MPI_STATUS_IGNORE) {
  int found = 0;
  check(MPI_Iprobe(source, tag, MPI_COMM_WORLD, &found, status));
  return found != 0;
}

std::function<bool()> completionOf(MPI_Request& request) {
  return [&request] {
    int done = 0;
    check(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  };
}

int lengthOf(const MPI_Status& status) {
  int length = 0;
  check(MPI_Get_count(&status, MPI_BYTE, &length));
  return length;
}

// Does not wait for a receiver that may be dead. The text must live until the process ends.
void post(const std::string& text, int target, Tag tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Isend(text.data(), countOf(text), MPI_BYTE, target, tag, MPI_COMM_WORLD, &request));
  check(MPI_Request_free(&request));
}

// MPI's start and end wait for every rank, and have no timeout of their own.
void boundBy(double timeout) {
  constexpr double kLauncherSeconds = 60;
  std::signal(SIGALRM, [](int /*signal*/) {
    constexpr std::string_view kMessage = "hwrun: MPI did not start or end in time; a rank is dead or hung\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(1);
  });
  alarm(static_cast<unsigned>(timeout + kLauncherSeconds));
}

long slurmTasks() {
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return tasks != nullptr ? std::strtol(tasks, nullptr, 10) : 1;
}

}  // namespace

World::World(double timeout) : timeout_(timeout) {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"})
    launched_ = launched_ || std::getenv(name) != nullptr;
  if (!launched_) {
    if (slurmTasks() > 1) throw Failure(kSrunWithoutMpi);
    return;
  }
  boundBy(timeout_);
  check(MPI_Init(nullptr, nullptr));
  alarm(0);
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
  check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
  if (size_ == 1 && slurmTasks() > 1 && std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr)
    throw Failure(kSrunWithoutMpi);
}

bool World::interrupted() const { return size_ > 1 && arrived(MPI_ANY_SOURCE, root() ? Alarm : RollCall); }

// Workers time out first, then the root, then those who wait for the root.
void World::await(const std::function<bool()>& done, bool sleeps) const {
  const double start = nowUs();
  const double patience = timeout_ + (root() ? 1 : 2) * kGraceSeconds;
  while (!done()) {
    const double waited = nowUs() - start;
    if (waited > 1e3) {
      if (interrupted()) throw Failure("another rank failed", Blame::Bystander);
      if (waited > patience * kSecondUs)
        throw Failure(fmt::format("rank {} heard nothing for {:g} s", rank_, patience), Blame::Timeout);
    }
    // Spinning would take a core from the workers that are still being timed.
    sleeps&& waited > 100 ? usleep(waited > 1e4 ? 1000 : 50) : sched_yield();
  }
}

std::vector<std::string> World::gather(const std::string& message) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (!root()) {
    in_flight_ = message;
    check(MPI_Isend(in_flight_.data(), countOf(in_flight_), MPI_BYTE, 0, Data, MPI_COMM_WORLD, &request));
    await(completionOf(request));
    return {};
  }
  std::vector<std::string> messages{message};
  for (int source = 1; source < size_; ++source) {
    MPI_Status status;
    await([&] { return arrived(source, Data, &status); });
    in_flight_.resize(lengthOf(status));
    check(
        MPI_Irecv(in_flight_.data(), countOf(in_flight_), MPI_BYTE, source, Data, MPI_COMM_WORLD, &request));
    await(completionOf(request));
    messages.push_back(in_flight_);
  }
  return messages;
}

std::string World::broadcast(std::string message) {
  if (size_ == 1) return message;
  in_flight_ = std::move(message);
  length_ = in_flight_.size();
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ibcast(&length_, 1, MPI_UNSIGNED_LONG, 0, MPI_COMM_WORLD, &request));
  await(completionOf(request));
  in_flight_.resize(length_);
  check(MPI_Ibcast(in_flight_.data(), countOf(in_flight_), MPI_BYTE, 0, MPI_COMM_WORLD, &request));
  await(completionOf(request));
  return in_flight_;
}

void World::barrier() {
  if (size_ == 1) return;
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ibarrier(MPI_COMM_WORLD, &request));
  await(completionOf(request));
}

void World::spinBarrier() {
  if (size_ == 1) return;
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ibarrier(MPI_COMM_WORLD, &request));
  await(completionOf(request), false);
}

World::RankError World::gatherErrors(RankError own) const {
  static const std::string nothing;
  for (int target = 1; target < size_; ++target) post(nothing, target, RollCall);
  std::vector<bool> heard(size_);
  heard[0] = true;
  const double deadline = nowUs() + kGraceSeconds * kSecondUs;
  int silent = size_ - 1;
  while (silent > 0 && nowUs() < deadline) {
    MPI_Status status;
    if (!arrived(MPI_ANY_SOURCE, Alarm, &status)) {
      usleep(1000);
      continue;
    }
    std::string bytes(lengthOf(status), '\0');
    check(
        MPI_Recv(bytes.data(), countOf(bytes), MPI_BYTE, status.MPI_SOURCE, Alarm, MPI_COMM_WORLD, &status));
    heard[status.MPI_SOURCE] = true;
    --silent;
    const auto [message, verdict] = decode<std::pair<std::string, std::pair<Blame, int>>>(bytes);
    if (verdict.first < own.blame) own = {message, verdict.first, verdict.second};
  }
  if (silent == 0 || own.blame == Blame::Cause) return own;
  const auto first = std::ranges::find(heard, false) - heard.begin();
  return {fmt::format("rank {}{} is dead or hung{}. First noticed: {}", first,
                      machines_.empty() ? "" : " on " + machines_[first],
                      silent > 1 ? fmt::format(", and so are {} more", silent - 1) : "", own.message)};
}

void World::fail(RankError error, const std::function<void(const RankError&)>& record) {
  // Short, so that MPI delivers it without the sender's further help.
  const std::string bytes =
      encode(std::pair(error.message.substr(0, 2000), std::pair(error.blame, error.exit_code)));
  try {
    if (root()) {
      error = gatherErrors(error);
    } else {
      post(bytes, 0, Alarm);
      // The root ends this process meanwhile, unless it is the one that failed.
      for (const double end = nowUs() + 3 * kGraceSeconds * kSecondUs; nowUs() < end; usleep(1000))
        arrived(0, Data);
      error.message = "rank 0 is dead or hung. First noticed: " + error.message;
    }
  } catch (const Failure&) {
    // MPI itself is broken, so this rank's own error is all there is.
  }
  fmt::print(stderr, "hwrun: {}\n", error.message);
  if (root()) record(error);
  if (launched_) MPI_Abort(MPI_COMM_WORLD, error.exit_code);
  std::exit(error.exit_code);
}

void World::finish() {
  if (!launched_) return;
  barrier();
  boundBy(timeout_);
  check(MPI_Finalize());
}

}  // namespace fabsim::hwrun
