#include "hwrun/system/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "hwrun/system/encoding.hpp"
#include "hwrun/system/files.hpp"

namespace fabsim::hwrun {
namespace {

bool receiveAll(int descriptor, char* bytes, std::size_t size) {
  while (size > 0) {
    const ssize_t got = recv(descriptor, bytes, size, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    bytes += got;
    size -= got;
  }
  return true;
}

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

}  // namespace

Environment environment(const std::string& prefix) {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with(prefix) && equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

bool Channel::send(const std::string& message) const {
  const std::string framed = encode(message.size()) + message;
  for (std::string_view rest = framed; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(sent);
  }
  return true;
}

std::optional<std::string> Channel::receive() const {
  std::size_t size = 0;
  if (!receiveAll(descriptor_, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!receiveAll(descriptor_, message.data(), size)) return std::nullopt;
  return message;
}

bool Channel::ready(int milliseconds) const {
  pollfd watched{descriptor_, POLLIN, 0};
  return poll(&watched, 1, milliseconds) > 0;
}

// posix_spawn, since MPI and verbs do not survive a plain fork everywhere.
Process::Process(Kind kind, const std::vector<std::string>& command, const Environment& variables) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Failure("cannot make a socket for " + command.front() + ": " + describeError());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (kind == Kind::Worker) {
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  std::vector<std::string> arguments = command;
  std::vector<std::string> assignments;
  for (const auto& [name, value] : variables) assignments.emplace_back(name).append("=").append(value);
  const int error = posix_spawnp(&id_, command.front().c_str(), &actions, nullptr,
                                 pointersTo(arguments).data(), pointersTo(assignments).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw Failure("cannot start " + command.front() + ": " + describeError(error));
  }
  // A child that freezes in the middle of a message must not take its parent with it.
  const timeval patience{.tv_sec = 30, .tv_usec = 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(ends[0], SOL_SOCKET, option, &patience, sizeof patience);
  channel_ = Channel(ends[0]);
}

Process::~Process() {
  if (!status_) kill(id_, SIGKILL);
  waitpid(id_, nullptr, WNOHANG);  // one that is stuck in a driver might never end
  close(channel_.descriptor());
}

std::optional<std::string> Process::awaitEnd(double seconds) {
  const double deadline = nowUs() + seconds * kSecondUs;
  while (!status_) {
    if (int status = 0; waitpid(id_, &status, WNOHANG) == id_) {
      status_ = status;
    } else if (nowUs() > deadline) {
      return std::nullopt;
    } else {
      usleep(1000);
    }
  }
  if (WIFEXITED(*status_)) return "exited with status " + std::to_string(WEXITSTATUS(*status_));
  return "was killed by signal " + std::to_string(WTERMSIG(*status_)) + " (" + strsignal(WTERMSIG(*status_)) +
         ")";
}

bool Process::frozen() const {
  const std::string status = readSmallFile("/proc/" + std::to_string(id_) + "/stat");
  const std::size_t name_end = status.rfind(") ");
  return name_end != std::string::npos && status.find_first_of("TtD", name_end) == name_end + 2;
}

std::optional<std::string> outputOf(const std::vector<std::string>& command, double seconds) {
  constexpr std::size_t kMostBytes = 1 << 20;
  const double deadline = nowUs() + seconds * kSecondUs;
  std::optional<Process> tool;
  try {
    tool.emplace(Process::Kind::Tool, command, environment());
  } catch (const Failure&) {
    return std::nullopt;
  }
  std::string output;
  std::array<char, 4096> block{};
  while (nowUs() < deadline && output.size() < kMostBytes) {
    if (!tool->channel().ready(100)) continue;
    const ssize_t got = read(tool->channel().descriptor(), block.data(), block.size());
    if (got <= 0) return tool->awaitEnd(seconds) && tool->succeeded() ? std::optional(output) : std::nullopt;
    output.append(block.data(), got);
  }
  return std::nullopt;
}

}  // namespace fabsim::hwrun
