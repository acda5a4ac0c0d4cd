#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "scenarios/format/outputs.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::output {
namespace {

// Closes the descriptor, and returns errno's first value or 0.
int writeAndClose(int descriptor, const Pieces& text, bool to_disk) {
  int error = 0;
  bool empty = true;
  text([&](std::string_view piece) {
    if (error == 0 && !writeAll(descriptor, piece)) error = errno;
    empty &= piece.empty();
  });
  if (error == 0 && to_disk && !empty && fsync(descriptor) != 0) error = errno;
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

}  // namespace

void refuseToWrite(const std::string& name, int error) {
  throw InputError(fmt::format("{}: cannot write: {}", name == "-" ? "standard output" : input::oneLine(name),
                               std::generic_category().message(error)));
}

bool writeAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

Destination destinationOf(const std::string& name) {
  namespace fs = std::filesystem;
  constexpr int kMostLinks = 40;
  const fs::path descriptors = fmt::format("/proc/{}/fd", getpid());
  fs::path path = name == "-" ? descriptors / "1" : fs::absolute(name);
  // One link at a time, since the last may lead to a file that is yet to be made, or stand for a descriptor.
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code error;
    const fs::path folder = fs::weakly_canonical(path.parent_path(), error);
    if (error) refuseToWrite(name, error.value());
    path = folder / path.filename();
    if (folder == descriptors) return {name, path, true, path.filename() == "1"};
    if (!fs::is_symlink(path, error)) return {name, path, fs::is_other(path, error)};
    path = folder / fs::read_symlink(path);
  }
  refuseToWrite(name, ELOOP);
}

void checkWritable(const Destination& destination) {
  if (destination.is_standard_output) return;
  const std::filesystem::path& path = destination.path;
  if (std::error_code absent; std::filesystem::is_directory(path, absent))
    refuseToWrite(destination.name, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && (errno != ENOENT || destination.is_stream))
    refuseToWrite(destination.name, errno);
  // Only making a file shows that one can be made: root may write anywhere, but not in /proc.
  if (!destination.is_stream) const AtomicFile trial(destination, "");
}

Pieces inOnePiece(std::string text) {
  return [whole = std::move(text)](const std::function<void(std::string_view)>& write) { write(whole); };
}

AtomicFile::AtomicFile(Destination destination, Pieces text)
    : destination_(std::move(destination)), text_(std::move(text)) {
  if (destination_.is_stream) return;
  std::random_device random;
  const auto temporary =
      destination_.path.parent_path() / fmt::format(".fabsim-{:x}{:x}", random(), random());
  struct stat old {};
  const bool replaces = stat(destination_.path.c_str(), &old) == 0;
  const int descriptor =
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor < 0) refuseToWrite(destination_.name, errno);
  if (replaces) {
    // Only root can keep the owner; others can still keep the group.
    [[maybe_unused]] const bool kept = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                                       fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
    fchmod(descriptor, old.st_mode & 0777);
  }
  if (const int error = writeAndClose(descriptor, text_, true); error != 0) {
    unlink(temporary.c_str());
    refuseToWrite(destination_.name, error);
  }
  temporary_ = temporary;
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::writeInPlace(int flags) const {
  const int descriptor = destination_.is_standard_output
                             ? dup(STDOUT_FILENO)
                             : open(destination_.path.c_str(), O_WRONLY | O_CLOEXEC | flags);
  const int error = descriptor < 0 ? errno : writeAndClose(descriptor, text_, false);
  if (error != 0) refuseToWrite(destination_.name, error);
}

void AtomicFile::commit() {
  if (destination_.is_stream) {
    writeInPlace(O_APPEND);
  } else if (std::rename(temporary_.c_str(), destination_.path.c_str()) == 0) {
    temporary_.clear();
  } else if (errno == EBUSY) {
    writeInPlace(O_TRUNC);  // a single file that is mounted into a container
  } else {
    refuseToWrite(destination_.name, errno);
  }
}

}  // namespace fabsim::output
