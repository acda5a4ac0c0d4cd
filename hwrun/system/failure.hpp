#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace fabsim::hwrun {

// One fault makes many ranks fail. The user hears from the one that is nearest to the cause.
enum class Blame { Cause, Error, Timeout, Bystander };

// The hardware, or a process, did not do what was asked: exit code 1.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, Blame blame = Blame::Error)
      : std::runtime_error(message), blame_(blame) {}

  Blame blame() const { return blame_; }

 private:
  Blame blame_;
};

inline std::string describeError(int number = errno) { return std::generic_category().message(number); }

}  // namespace fabsim::hwrun
