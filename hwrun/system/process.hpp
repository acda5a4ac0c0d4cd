#pragma once

#include <sys/types.h>

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fabsim::hwrun {

inline constexpr double kSecondUs = 1e6;

// Microseconds from some moment, never going back.
inline double nowUs() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) * kSecondUs + static_cast<double>(time.tv_nsec) / 1e3;
}

using Environment = std::map<std::string, std::string>;

// The variables of this process whose names start with `prefix`.
Environment environment(const std::string& prefix = "");

// One end of a socket that carries whole messages.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}

  // False if the other end is gone.
  bool send(const std::string& message) const;
  std::optional<std::string> receive() const;

  // Whether a message, or the end, arrives within so long.
  bool ready(int milliseconds = 0) const;

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

// A child process, which is killed with this object.
class Process {
 public:
  // A worker talks through its standard input, and what it prints goes to standard error.
  enum class Kind { Worker, Tool };

  // Throws Failure if it cannot be started.
  Process(Kind kind, const std::vector<std::string>& command, const Environment& variables);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  const Channel& channel() const { return channel_; }

  // How it ended, "was killed by signal 9", or nothing if it has not within so long.
  std::optional<std::string> awaitEnd(double seconds);
  bool succeeded() const { return status_ == 0; }

  // Stopped by a signal or a debugger, or blocked in a driver.
  bool frozen() const;

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
  Channel channel_{-1};
};

// What a tool on the path prints, or nothing if it is missing, fails or takes too long.
std::optional<std::string> outputOf(const std::vector<std::string>& command, double seconds);

}  // namespace fabsim::hwrun
