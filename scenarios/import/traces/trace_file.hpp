#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace fabsim::traces {

// Throws InputError "file: cause".
[[noreturn]] void refuse(const std::filesystem::path& file, std::string_view cause);

// A file's bytes, a block at a time, unpacked if it is gzipped. Everything here throws InputError.
class TraceFile {
 public:
  static constexpr std::int64_t kMostValueBytes = 16 << 20;

  explicit TraceFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  [[noreturn]] void refuse(std::string_view cause) const { traces::refuse(path_, cause); }

  // Before anything is taken, the first block.
  std::string_view head() const { return block_; }

  bool atEnd() { return at_ == block_.size() && !readBlock(); }
  char peek() const { return block_[at_]; }
  void advance() { ++at_; }

  // Refuses a file that has fewer.
  std::string take(std::uint64_t bytes);

  // A reader says so after each value, so that none can outgrow kMostValueBytes.
  void endValue() { value_bytes_ = 0; }

 private:
  bool readBlock();

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string block_;
  std::size_t at_ = 0;
  std::int64_t value_bytes_ = 0;
};

}  // namespace fabsim::traces
