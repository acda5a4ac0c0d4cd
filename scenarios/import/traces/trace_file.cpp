#include "scenarios/import/traces/trace_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "scenarios/format/text.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::traces {

void refuse(const std::filesystem::path& file, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", input::oneLine(file.string()), cause));
}

TraceFile::TraceFile(std::filesystem::path path)
    : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb"), gzclose) {
  if (!file_) refuse("cannot be read: " + std::generic_category().message(errno));
  if (input::onRead != nullptr) input::onRead(path_);
  readBlock();
}

bool TraceFile::readBlock() {
  constexpr int kBlockBytes = 1 << 16;
  if (value_bytes_ > kMostValueBytes)
    refuse(fmt::format("has a value of over {} MiB", kMostValueBytes >> 20));
  block_.resize(kBlockBytes);
  const int read = gzread(file_.get(), block_.data(), kBlockBytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) refuse("cannot be read: " + std::generic_category().message(errno));
  // What precedes a cut is still handed over, so that its format can be told.
  if (read <= 0 && error != Z_OK) refuse("is a damaged or incomplete gzip file");
  block_.resize(read);
  at_ = 0;
  value_bytes_ += read;
  return read > 0;
}

std::string TraceFile::take(std::uint64_t bytes) {
  std::string taken;
  while (taken.size() < bytes) {
    if (atEnd()) refuse("ends too soon; it may have been cut off while it was written or copied");
    const std::size_t part = std::min<std::uint64_t>(bytes - taken.size(), block_.size() - at_);
    taken.append(block_, at_, part);
    at_ += part;
  }
  endValue();
  return taken;
}

}  // namespace fabsim::traces
