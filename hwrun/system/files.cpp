#include "hwrun/system/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "hwrun/system/failure.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::hwrun {
namespace {

[[noreturn]] void refuseToWrite(const std::string& path, int error = errno) {
  throw InputError(input::oneLine(path) + ": cannot write: " + describeError(error));
}

bool writeAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

std::string folderOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

// The file that a name stands for, which need not exist yet.
std::string destinationOf(const std::string& path) {
  if (std::string real = realPath(path); !real.empty()) return real;
  const std::string folder = realPath(folderOf(path));
  if (folder.empty()) refuseToWrite(path);
  return folder + "/" + lastName(path);
}

}  // namespace

std::string readSmallFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return "";
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; text.size() < (1 << 16) && (got = read(descriptor, block.data(), block.size())) > 0;)
    text.append(block.data(), got);
  close(descriptor);
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return std::string(input::trimmed(text));
}

std::vector<std::string> namesIn(const std::string& folder) {
  std::vector<std::string> names;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return names;
  while (const dirent* entry = readdir(listing)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(listing);
  std::sort(names.begin(), names.end(),
            [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return names;
}

std::string realPath(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return realpath(path.c_str(), real.data()) != nullptr ? real.data() : "";
}

std::string lastName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool isRegularFile(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool isSpecial(const std::string& path) { return access(path.c_str(), F_OK) == 0 && !isRegularFile(path); }

void replaceFile(const std::string& path, const std::string& text) {
  if (path == "-") {
    if (!writeAll(STDOUT_FILENO, text)) refuseToWrite("standard output");
    return;
  }
  const bool direct = isSpecial(path);
  const std::string destination = direct ? path : destinationOf(path);
  const std::string draft = direct ? path : destination + "." + std::to_string(getpid()) + ".part";
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CLOEXEC | (direct ? 0 : O_CREAT | O_EXCL), 0666);
  if (descriptor < 0) refuseToWrite(path);
  if (struct stat old{}; !direct && stat(destination.c_str(), &old) == 0)
    fchmod(descriptor, old.st_mode & 0777);
  int error = writeAll(descriptor, text) && (direct || fsync(descriptor) == 0) ? 0 : errno;
  if (close(descriptor) != 0 && error == 0) error = errno;
  if (!direct && error == 0 && std::rename(draft.c_str(), destination.c_str()) != 0) error = errno;
  if (error == 0) return;
  if (!direct) unlink(draft.c_str());
  refuseToWrite(path, error);
}

void checkTargets(const std::vector<std::string>& targets, const std::vector<std::string>& inputs) {
  std::vector<std::string> taken;
  for (const std::string& target : targets) {
    if (target.empty()) continue;
    const bool direct = target == "-" || isSpecial(target);
    const std::string destination = direct ? target : destinationOf(target);
    const auto is_target = [&](const std::string& input) { return realPath(input) == destination; };
    if (std::any_of(inputs.begin(), inputs.end(), is_target))
      throw InputError(input::oneLine(target) + ": would overwrite an input");
    if (std::find(taken.begin(), taken.end(), destination) != taken.end())
      throw InputError(input::oneLine(target) + ": is named for two outputs");
    taken.push_back(destination);
    if (target == "-") continue;
    if (!realPath(target + "/").empty()) refuseToWrite(target, EISDIR);
    if (access(destination.c_str(), W_OK) != 0 && errno != ENOENT) refuseToWrite(target);
    if (!direct && access(folderOf(destination).c_str(), W_OK) != 0) refuseToWrite(target);
  }
}

}  // namespace fabsim::hwrun
