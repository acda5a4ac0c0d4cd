#include "hwrun/run/worker_group.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>

#include "hwrun/system/files.hpp"
#include "hwrun/system/process.hpp"

namespace fabsim::hwrun {
namespace {

const char* doingOf(Step step) {
  if (step == Step::Open) return "opening its device";
  if (step == Step::Join) return "connecting to the others";
  if (step == Step::WarmUp || step == Step::Arm) return "warming up";
  if (step == Step::Check || step == Step::Collect) return "checking results";
  return step == Step::Go || step == Step::Sweep ? "being timed" : "stopping";
}

std::string besideThisProgram(const std::string& name) {
  std::string self = realPath("/proc/self/exe");
  if (name.empty()) return self;
  std::string path = self.substr(0, self.rfind('/') + 1) + name;
  if (!isRegularFile(path)) throw Failure(path + " is missing; CMake builds it where it finds CUDA and NCCL");
  return path;
}

}  // namespace

WorkerGroup::WorkerGroup(World& world, std::vector<Member> members, const std::string& program,
                         const char* role, const Each<Environment>& variables)
    : world_(world), members_(std::move(members)) {
  for (int member = 0; member < std::ssize(members_); ++member) {
    if (members_[member].rank == world.rank())
      workers_.emplace_back(member, std::vector<std::string>{besideThisProgram(program), role},
                            variables(member));
  }
}

// A worker that is gone is found when its answer is due.
void WorkerGroup::tell(Step step, const Each<std::string>& request) {
  step_ = step;
  for (Worker& worker : workers_) {
    worker.answer.reset();
    worker.process.channel().send(encode(step) + request(worker.member));
  }
}

void WorkerGroup::tell(Step step, const std::string& request) {
  tell(step, [&](int /*member*/) { return request; });
}

// A killed worker's peers see its connections close before its driver has let it end.
void WorkerGroup::blameAnyDead() {
  const double deadline = nowUs() + kSecondUs;
  for (Worker& worker : workers_) {
    if (worker.answer || step_ == Step::Quit) continue;
    if (const auto end = worker.process.awaitEnd((deadline - nowUs()) / kSecondUs)) {
      throw Failure(fmt::format("{} {} while {}", members_[worker.member].label, *end, doingOf(step_)),
                    Blame::Cause);
    }
  }
}

void WorkerGroup::receive(Worker& worker) {
  const std::string& label = members_[worker.member].label;
  const std::optional<std::string> answer = worker.process.channel().receive();
  if (!answer) {
    throw Failure(fmt::format("{} {} while {}", label, worker.process.awaitEnd(1).value_or("fell silent"),
                              doingOf(step_)),
                  Blame::Cause);
  }
  worker.answer = answer->substr(1);
  if (decode<Answer>(*answer) == Answer::Done) return;
  blameAnyDead();
  throw Failure(fmt::format("{}: {}", label, *worker.answer));
}

void WorkerGroup::giveUp(const Worker& awaited, bool timed_out) {
  if (!timed_out) blameAnyDead();
  for (const Worker& worker : workers_) {
    // A healthy worker is also in a driver now and then.
    if (worker.answer || !worker.process.frozen() || worker.process.channel().ready(500) ||
        !worker.process.frozen())
      continue;
    throw Failure(fmt::format("{} hung while {}", members_[worker.member].label, doingOf(step_)),
                  Blame::Cause);
  }
  if (!timed_out) throw Failure("another rank failed", Blame::Bystander);
  throw Failure(fmt::format("{} was still {} after {:g} s; if that is to be expected, raise --timeout",
                            members_[awaited.member].label, doingOf(step_), world_.timeout()),
                Blame::Timeout);
}

void WorkerGroup::awaitOwn(bool sleeps) {
  const double deadline = nowUs() + world_.timeout() * kSecondUs;
  while (true) {
    std::vector<pollfd> sockets;
    std::vector<Worker*> awaited;
    for (Worker& worker : workers_) {
      if (worker.answer) continue;
      awaited.push_back(&worker);
      sockets.push_back({worker.process.channel().descriptor(), POLLIN, 0});
    }
    if (awaited.empty()) return;
    if (poll(sockets.data(), sockets.size(), sleeps ? 200 : 0) <= 0) {
      sched_yield();
      if (const bool late = nowUs() > deadline; late || world_.interrupted()) giveUp(*awaited.front(), late);
    }
    for (std::size_t i = 0; i < sockets.size(); ++i) {
      if (sockets[i].revents != 0) receive(*awaited[i]);
    }
  }
}

std::vector<std::string> WorkerGroup::collect() {
  awaitOwn(true);
  std::map<int, std::string> own;
  for (const Worker& worker : workers_) own[worker.member] = worker.answer.value();
  std::vector<std::string> answers(world_.root() ? members_.size() : 0);
  for (const std::string& bytes : world_.gather(encode(own))) {
    for (auto& [member, answer] : decode<std::map<int, std::string>>(bytes))
      answers.at(member) = std::move(answer);
  }
  world_.barrier();
  return answers;
}

void WorkerGroup::shutDown() {
  ask(Step::Quit);
  for (Worker& worker : workers_) {
    if (!worker.process.awaitEnd(world_.timeout()))
      throw Failure(members_[worker.member].label + " hung while ending", Blame::Cause);
  }
  world_.barrier();
}

}  // namespace fabsim::hwrun
