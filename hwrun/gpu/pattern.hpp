#pragma once

#include <string>
#include <vector>

#include "hwrun/protocol.hpp"

// What each rank puts into a collective, and what must come out. Nothing here needs a GPU.
namespace fabsim::hwrun {

// In elements. The offsets are from the start of the one buffer of an operation in place.
struct Layout {
  std::int64_t sent = 0, received = 0;
  std::int64_t send_offset = 0, receive_offset = 0;
};

Layout layoutOf(const CollectivePart& part, std::int64_t count);

// `count` elements at `offset` in the result must equal those from `first` on in the input of `source`.
struct Stretch {
  static constexpr int kSum = -1;  // as a source: all inputs added up

  std::int64_t offset = 0, count = 0;
  int source = kSum;
  std::int64_t first = 0;

  bool operator==(const Stretch&) const = default;
};

std::vector<Stretch> resultOf(const CollectivePart& part, std::int64_t count);

// Inputs repeat after a prime number of elements, so one period describes any buffer, and a chunk in the
// wrong place shows. What is added up is small whole numbers, whose sum is exact in any type and order.
class Pattern {
 public:
  static constexpr std::int64_t kPeriod = 8191;
  static constexpr int kNeverAByte = 0xff;  // no element consists of this

  explicit Pattern(const CollectivePart& part);

  // One period of a source's elements, from `first` on.
  std::string period(int source, std::int64_t first) const;

  // How many elements of `actual` differ from repeats of `period`.
  std::int64_t wrongIn(std::string_view actual, std::string_view period) const;

 private:
  std::uint64_t termOf(int rank, std::int64_t index) const;
  std::uint64_t bitsOf(int source, std::int64_t index) const;

  DataType type_;
  std::size_t element_;
  bool sums_;
  int ranks_;
  int terms_;    // so many ranks give each element something other than zero
  int largest_;  // and no more than this
  std::vector<std::uint64_t> totals_;
};

// A whole number as an element, if the type can hold it exactly.
std::uint64_t elementBits(DataType type, std::uint64_t value);

}  // namespace fabsim::hwrun
