#include "hwrun/protocol.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

namespace fabsim::hwrun {

int serve(const Handler& handle) {
  // A rank that is killed must not leave a worker holding a GPU.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Channel channel(STDIN_FILENO);
  while (const std::optional<std::string> request = channel.receive()) {
    const auto step = static_cast<Step>(request->at(0));
    try {
      const std::optional<std::string> answer = handle(step, std::string_view(*request).substr(1), channel);
      if (answer) channel.send(encode(Answer::Done) + *answer);
    } catch (const std::exception& error) {
      channel.send(encode(Answer::Error) + error.what());
      // Leaving now would give the peers errors of their own, and tidying up after a fault can hang.
      while (channel.receive()) continue;
      _exit(1);
    }
    if (step == Step::Quit) return 0;
    while (step == Step::Arm && !channel.ready()) sched_yield();
  }
  _exit(1);
}

}  // namespace fabsim::hwrun
