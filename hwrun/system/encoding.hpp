#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "hwrun/system/failure.hpp"

// Values as bytes, between processes of the same build. Beside plain data it takes containers, pairs, and
// structs that list their members in a static function `members`.
namespace fabsim::hwrun {
namespace encoding {

template <class Value>
void put(std::string& bytes, const Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (requires { value.second; }) {
    put(bytes, value.first);
    put(bytes, value.second);
  } else if constexpr (requires { value.size(); }) {
    put(bytes, value.size());
    for (const auto& item : value) put(bytes, item);
  } else {
    std::apply([&](const auto&... member) { (put(bytes, member), ...); }, Value::members(value));
  }
}

template <class Value>
void take(std::string_view& bytes, Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    if (bytes.size() < sizeof value)
      throw Failure("a message is cut short; do all hosts run the same hwrun?");
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (requires { value.second; }) {
    take(bytes, value.first);
    take(bytes, value.second);
  } else if constexpr (requires { value.size(); }) {
    std::size_t size = 0;
    for (take(bytes, size); size > 0; --size) {
      if constexpr (requires { typename Value::mapped_type; }) {
        typename Value::key_type key;
        take(bytes, key);
        take(bytes, value[key]);
      } else {
        value.push_back({});
        take(bytes, value.back());
      }
    }
  } else {
    std::apply([&](auto&... member) { (take(bytes, member), ...); }, Value::members(value));
  }
}

}  // namespace encoding

template <class Value>
std::string encode(const Value& value) {
  std::string bytes;
  encoding::put(bytes, value);
  return bytes;
}

template <class Value>
Value decode(std::string_view bytes) {
  Value value{};
  encoding::take(bytes, value);
  return value;
}

}  // namespace fabsim::hwrun
