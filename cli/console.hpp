#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "scenarios/format/outputs.hpp"

namespace fabsim::cli {

// Says on standard error what a command is doing, once it has taken a while. A terminal gets one line that is
// redrawn and then erased; anything else gets a whole line now and then. It keeps its own time, so work that
// reports nothing is not silent either. Any thread may use it.
class ProgressMeter {
 public:
  ProgressMeter();
  ~ProgressMeter();

  // Such as "3 of 8 cases done". It is cheap. An empty text, as at first, shows nothing.
  void show(std::string status);

  // Takes the line off the terminal, so that `print` starts on a clean one.
  void aside(const std::function<void()>& print);

 private:
  void keepShowing(const std::stop_token& stop);
  void erase();

  std::mutex mutex_;
  std::condition_variable_any ending_;
  std::string status_;
  bool drawn_ = false;
  std::jthread thread_;
};

using output::Kind;

// All that a command prints or writes goes through its console. While one exists, every file that a scenario
// brings in counts among the inputs of `outputs`.
class Console {
 public:
  Console();
  ~Console();

  // On standard output, at once, unless an output such as `--json -` has taken that. Throws InputError.
  void print(const std::string& text);

  // Lines on standard error. Any thread may call these.
  void note(const std::string& line);
  void notes(const std::vector<std::string>& lines);

  // What the command is doing, for ProgressMeter::show.
  void progress(std::string status) { meter_.show(std::move(status)); }

  // Outputs::write, once the progress line is out of the way.
  void write(Kind kind, const std::function<std::string()>& text);
  void writePieces(Kind kind, const output::Pieces& text);

  output::Outputs outputs;

 private:
  ProgressMeter meter_;
};

}  // namespace fabsim::cli
