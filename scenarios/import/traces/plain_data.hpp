#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/import/traces/trace_file.hpp"

namespace fabsim::traces {

using Data = nlohmann::json;

// Which parts of a document to keep. It is a map with one long list of maps, which is never held whole.
struct Selection {
  std::set<std::string_view> members;  // of the document
  std::string_view list;
  std::set<std::string_view> fields;  // of the list's items, at any depth
  std::function<void(const Data& item)> visit;
};

// Builds what is selected from a parser's events. The interface is that of nlohmann's SAX parser.
// NOLINTBEGIN(readability-identifier-naming)
class DataBuilder {
 public:
  DataBuilder(TraceFile& file, const Selection& selection) : file_(file), selection_(selection) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(skips() ? Data() : Data(value)); }
  bool binary(const Data::binary_t& /*value*/) { return null(); }
  bool start_object(std::size_t /*size*/) { return open(Data::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(Data::value_t::array); }
  bool end_object();
  bool end_array() { return end_object(); }
  bool key(const std::string& name);
  bool parse_error(std::size_t byte, const std::string& token, const Data::exception& error);

  // The selected members.
  Data& document() { return document_; }
  // NOLINTEND(readability-identifier-naming)

  bool add(Data value);

 private:
  bool skips() const { return unwanted_ || skipped_levels_ > 0; }
  bool open(Data::value_t type);
  Data& place(Data value);

  TraceFile& file_;
  const Selection& selection_;
  Data document_;
  std::vector<Data*> open_;
  std::string key_;
  bool unwanted_ = false, in_list_ = false;
  std::size_t skipped_levels_ = 0;
  std::int64_t held_ = 0, held_before_item_ = 0;
};

// Both return the selected members, and throw InputError.
Data readJson(TraceFile& file, const Selection& selection);

// Only plain data is read: nothing is ever imported or called.
Data readPickle(TraceFile& file, const Selection& selection);

// Null if the map lacks it.
const Data& memberOf(const Data& map, std::string_view name);

// Empty unless it is text.
const std::string& textOf(const Data& value);

// Absent unless it is a whole number.
std::optional<std::int64_t> integerOf(const Data& value);

}  // namespace fabsim::traces
