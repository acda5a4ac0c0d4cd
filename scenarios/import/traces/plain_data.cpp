#include "scenarios/import/traces/plain_data.hpp"

#include <fmt/core.h>

#include <cmath>

#include "scenarios/format/text.hpp"

namespace fabsim::traces {
namespace {

constexpr std::size_t kMostDataDepth = 64;
constexpr std::int64_t kMostHeldValues = 4'000'000;

// The end has no file.
struct ByteIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  TraceFile* file = nullptr;

  char operator*() const { return file->peek(); }
  ByteIterator& operator++() {
    file->advance();
    return *this;
  }
  bool operator==(const ByteIterator& /*end*/) const { return file->atEnd(); }
};

}  // namespace

Data& DataBuilder::place(Data value) {
  // Text counts by the memory that it takes.
  held_ += 1 + static_cast<std::int64_t>((textOf(value).size() + key_.size()) / 64);
  if (held_ > kMostHeldValues) file_.refuse(fmt::format("has a part of over {} values", kMostHeldValues));
  if (open_.empty()) return document_ = std::move(value);
  Data& parent = *open_.back();
  return parent.is_array() ? parent.emplace_back(std::move(value)) : parent[key_] = std::move(value);
}

bool DataBuilder::add(Data value) {
  if (value.is_number()) file_.endValue();
  if (!skips()) place(std::move(value));
  unwanted_ = false;
  return true;
}

bool DataBuilder::open(Data::value_t type) {
  if (open_.size() + skipped_levels_ >= kMostDataDepth)
    file_.refuse(fmt::format("is nested more than {} deep", kMostDataDepth));
  if (skips()) {
    ++skipped_levels_;
  } else {
    if (open_.size() == 2) held_before_item_ = held_;
    open_.push_back(&place(type));
  }
  unwanted_ = false;
  return true;
}

bool DataBuilder::end_object() {
  if (skipped_levels_ > 0) {
    --skipped_levels_;
    return true;
  }
  open_.pop_back();
  if (in_list_ && open_.size() == 2 && open_.back()->is_array()) {
    selection_.visit(open_.back()->back());
    open_.back()->clear();
    held_ = held_before_item_;
  }
  return true;
}

bool DataBuilder::key(const std::string& name) {
  file_.endValue();
  if (skipped_levels_ > 0) return true;
  if (open_.size() == 1) {
    in_list_ = name == selection_.list;
    unwanted_ = !in_list_ && !selection_.members.contains(name);
  } else {
    unwanted_ = in_list_ && !selection_.fields.contains(name);
  }
  key_ = name;
  return true;
}

bool DataBuilder::parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                              const Data::exception& error) {
  const std::string_view cause = error.what();
  file_.refuse(fmt::format("is not {} JSON in UTF-8:{}", file_.atEnd() ? "complete" : "valid",
                           input::oneLine(cause.substr(cause.find(']') + 1, 200))));
}

Data readJson(TraceFile& file, const Selection& selection) {
  DataBuilder builder(file, selection);
  Data::sax_parse(ByteIterator{&file}, ByteIterator{}, &builder);
  return std::move(builder.document());
}

const Data& memberOf(const Data& map, std::string_view name) {
  static const Data kNull;
  const auto member = map.find(name);
  return member == map.end() ? kNull : *member;
}

const std::string& textOf(const Data& value) {
  static const std::string kEmpty;
  return value.is_string() ? value.get_ref<const std::string&>() : kEmpty;
}

std::optional<std::int64_t> integerOf(const Data& value) {
  if (value.is_number_integer()) return value.get<std::int64_t>();
  const double real = value.is_number() ? value.get<double>() : NAN;
  return std::abs(real) < 1e18 && real == std::floor(real) ? std::optional(static_cast<std::int64_t>(real))
                                                           : std::nullopt;
}

}  // namespace fabsim::traces
