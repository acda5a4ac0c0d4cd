#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "analysis/whatif/sweep.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::whatif {
namespace {

[[noreturn]] void refuseJournal(const std::filesystem::path& file, const std::string& cause) {
  throw InputError(file.string() + ": " + cause + "; --journal names another file");
}

std::string cannotWrite() { return "cannot write: " + std::generic_category().message(errno); }

}  // namespace

Journal::Journal(std::filesystem::path file, const std::string& fingerprint, std::size_t cases)
    : path_(std::move(file)), file_(std::fopen(path_.c_str(), "ae"), std::fclose), results_(cases) {
  if (!file_) refuseJournal(path_, cannotWrite());
  if (!std::filesystem::is_regular_file(path_)) refuseJournal(path_, "is not a plain file");
  // Some cluster file systems have no locks, and that is no reason to stop.
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuseJournal(path_, "a running sweep is using it");
  const std::string header = "fabsim sweep " + fingerprint;
  if (std::filesystem::is_empty(path_)) {
    append(header + "\n");
  } else {
    readEarlier(header);
  }
}

void Journal::readEarlier(const std::string& header) {
  std::ifstream stream(path_);
  std::string line;
  if (!std::getline(stream, line) || line != header)
    refuseJournal(path_, "is not the journal of this sweep, with this scenario and these flags");
  while (std::getline(stream, line)) {
    // A kill may have cut the last line short.
    const auto result = nlohmann::json::parse(line, nullptr, false);
    if (!result.is_object() || !result.contains("rows") || result["case"] >= results_.size()) continue;
    std::string& slot = results_[result["case"].get<std::size_t>()];
    if (slot.empty()) ++finished_;
    slot = line;
  }
  append("\n");
}

void Journal::append(const std::string& text) {
  if (std::fputs(text.c_str(), file_.get()) == EOF || std::fflush(file_.get()) != 0 ||
      fdatasync(fileno(file_.get())) != 0)
    refuseJournal(path_, cannotWrite());
}

std::optional<std::size_t> Journal::exchange(const std::string& finished) {
  if (!finished.empty()) {
    const auto result = nlohmann::json::parse(finished);
    results_.at(result["case"].get<std::size_t>()) = finished;
    ++finished_;
    if (result["status"] == "error") {
      worth_another_attempt_ = true;
    } else {
      append(finished);
    }
  }
  while (next_ < results_.size() && !results_[next_].empty()) ++next_;
  return next_ < results_.size() ? std::optional(next_++) : std::nullopt;
}

void Journal::discard() {
  if (!worth_another_attempt_) std::filesystem::remove(path_);
}

}  // namespace fabsim::whatif
