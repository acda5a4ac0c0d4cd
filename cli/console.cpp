#include "cli/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <utility>

#include "cli/commands.hpp"
#include "scenarios/format/yaml.hpp"

namespace fabsim::cli {
namespace {

// A line that wraps could not be redrawn.
std::size_t terminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// For input::onRead, which takes no context so that no loader can forget to pass one.
Console* current_console = nullptr;

// A signal handler can reach nothing but globals.
std::atomic<bool> interrupt = false;
std::atomic<std::int64_t> first_interrupt_ms = 0;

// `timeout` and Slurm signal both a process and its group, so two signals at once are one request.
void onInterrupt(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  std::int64_t first = 0;
  if (!first_interrupt_ms.compare_exchange_strong(first, now) && now - first >= 1000) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  interrupt = true;
}

}  // namespace

ProgressMeter::ProgressMeter() : thread_([this](const std::stop_token& stop) { keepShowing(stop); }) {}

ProgressMeter::~ProgressMeter() {
  aside([this] { thread_.request_stop(); });
}

void ProgressMeter::show(std::string status) {
  const std::scoped_lock lock(mutex_);
  status_ = std::move(status);
}

void ProgressMeter::aside(const std::function<void()>& print) {
  const std::scoped_lock lock(mutex_);
  erase();
  print();
}

void ProgressMeter::erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

void ProgressMeter::keepShowing(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  using std::chrono::milliseconds;
  const auto started = std::chrono::steady_clock::now();
  const bool terminal = isatty(STDERR_FILENO) != 0;
  std::unique_lock lock(mutex_);
  for (milliseconds wait = terminal ? 500ms : 3s;
       !ending_.wait_for(lock, stop, wait, [&] { return stop.stop_requested(); });) {
    const auto elapsed = std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - started);
    wait = terminal ? 200ms : std::clamp<milliseconds>(elapsed / 10, 5s, 1min);
    erase();
    if (status_.empty()) continue;
    const std::string line = fmt::format("fabsim: {} ({} s elapsed)", status_, elapsed / 1s);
    std::fputs((terminal ? line.substr(0, terminalWidth() - 1) : line + '\n').c_str(), stderr);
    drawn_ = terminal;
  }
}

Console::Console() {
  current_console = this;
  std::signal(SIGXFSZ, SIG_IGN);  // so that a write past `ulimit -f` fails, and is cleaned up
}

Console::~Console() { current_console = nullptr; }

void Console::print(const std::string& text) {
  if (outputs.takesStandardOutput()) return;
  // `| head` must not end a command that has files to write.
  if (outputs.any()) std::signal(SIGPIPE, SIG_IGN);
  meter_.aside([&] {
    if (!output::writeAll(STDOUT_FILENO, text) && errno != EPIPE) output::refuseToWrite("-", errno);
  });
}

void Console::note(const std::string& line) {
  meter_.aside([&] { std::fputs((line + '\n').c_str(), stderr); });
}

void Console::notes(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) note(line);
}

void Console::write(Kind kind, const std::function<std::string()>& text) {
  if (!outputs.wants(kind)) return;
  std::string contents = text();
  meter_.aside([&] { outputs.write(kind, [&] { return std::move(contents); }); });
}

void Console::writePieces(Kind kind, const output::Pieces& text) {
  meter_.aside([&] { outputs.writePieces(kind, text); });
}

const std::atomic<bool>& catchInterrupts() {
  std::signal(SIGINT, onInterrupt);
  std::signal(SIGTERM, onInterrupt);
  return interrupt;
}

}  // namespace fabsim::cli

void fabsim::input::onRead(const std::filesystem::path& file) {
  if (cli::current_console != nullptr) cli::current_console->outputs.addInput(file);
}
