#include "hwrun/system/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "scenarios/format/text.hpp"

namespace fabsim::hwrun {

std::string readSmallFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return "";
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; text.size() < (1 << 16) && (got = read(descriptor, block.data(), block.size())) > 0;)
    text.append(block.data(), got);
  close(descriptor);
  return std::string(input::trimmed(text));
}

std::vector<std::string> namesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (std::filesystem::directory_iterator each(folder, absent), end; each != end; each.increment(absent)) {
    if (const std::string name = each->path().filename(); name[0] != '.') names.push_back(name);
  }
  std::ranges::sort(
      names, [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return names;
}

std::string realPath(const std::string& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent);
}

std::string lastName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool isRegularFile(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

}  // namespace fabsim::hwrun
