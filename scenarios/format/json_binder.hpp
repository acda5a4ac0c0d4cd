#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/format/json_text.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

// In a function `members`, whose binder is `key`: binds these members of `object`, each under its own name.
#define FABSIM_BIND(object, ...) \
  BOOST_PP_SEQ_FOR_EACH(FABSIM_BIND_ONE, object, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define FABSIM_BIND_ONE(unused, object, member) key(BOOST_PP_STRINGIZE(member), (object).member);

namespace fabsim::input {

// Ties a struct's members to a JSON object's keys, so that one list of them serves to read and to write.
// A struct takes part through a function `members(JsonBinder&, Struct&)` in this namespace.
// Numbers and truth values are required unless optional; text and lists may be absent or null.
// No number is negative. Keys that nothing asks for are passed over, since later releases add some.
class JsonBinder {
 public:
  enum class Direction { Read, Write };

  // `place` starts error messages.
  JsonBinder(Json& json, Direction direction, std::string place)
      : json_(json), reading_(direction == Direction::Read), place_(std::move(place)) {}

  template <class Value>
  void operator()(const std::string& key, Value& value) {
    child(json_[key], key).bind(value);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(place_ + (path_.empty() ? "" : ": " + path_) + ": " + cause);
  }

  template <class Value>
  void bind(Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      if (reading_) checkNumber<Value>();
      transfer(value);
    } else {
      if (reading_ && !json_.is_object()) refuse("expected an object");
      members(*this, value);
    }
  }

  void bind(std::string& text) {
    if (reading_ ? json_.is_null() : text.empty()) return;
    if (reading_ && !json_.is_string()) refuse("expected text");
    transfer(text);
  }

  template <class Value>
  void bind(std::optional<Value>& value) {
    if (reading_ && !json_.is_null()) value.emplace();
    if (value) bind(*value);
  }

  template <class Value>
  void bind(std::vector<Value>& list) {
    if (!open(Json::value_t::array, "a list")) return;
    if (reading_) list.resize(json_.size());
    for (std::size_t i = 0; i < list.size(); ++i) child(json_[i], std::to_string(i)).bind(list[i]);
  }

  template <class Value>
  void bind(std::pair<Value, Value>& pair) {
    if (reading_ && (!json_.is_array() || json_.size() != 2)) refuse("expected a list of two");
    child(json_[0], "0").bind(pair.first);
    child(json_[1], "1").bind(pair.second);
  }

  template <class Value>
  void bind(std::map<std::string, Value>& map) {
    if (!open(Json::value_t::object, "an object")) return;
    if (reading_) {
      for (auto item = json_.begin(); item != json_.end(); ++item)
        child(*item, excerpt(item.key())).bind(map[item.key()]);
    } else {
      for (auto& [key, value] : map) (*this)(key, value);
    }
  }

 private:
  JsonBinder child(Json& json, const std::string& key) const {
    JsonBinder binder(json, reading_ ? Direction::Read : Direction::Write, place_);
    binder.path_ = path_.empty() ? key : path_ + "." + key;
    return binder;
  }

  bool open(Json::value_t type, const std::string& what) {
    if (!reading_) json_ = Json(type);
    if (!json_.is_null() && json_.type() != type) refuse("expected " + what);
    return !json_.is_null();
  }

  template <class Value>
  void transfer(Value& value) {
    if (reading_) {
      value = json_.get<Value>();
    } else {
      json_ = value;
    }
  }

  template <class Number>
  void checkNumber() const {
    if (json_.is_null()) refuse("is missing");
    if constexpr (std::is_same_v<Number, bool>) {
      if (!json_.is_boolean()) refuse("expected true or false");
    } else if constexpr (std::is_integral_v<Number>) {
      constexpr auto kMost = static_cast<std::uint64_t>(std::numeric_limits<Number>::max());
      if (!json_.is_number_unsigned() || json_.get<std::uint64_t>() > kMost)
        refuse("expected a whole number from 0 to " + std::to_string(kMost));
    } else if (!json_.is_number() || json_.get<double>() < 0) {
      refuse("expected a number from 0 up");
    }
  }

  Json& json_;
  bool reading_;
  std::string place_, path_;
};

}  // namespace fabsim::input
