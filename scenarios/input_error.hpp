#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fabsim {

// Bad input: exit code 2. The text is complete, and starts with `file:line`.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where each key was given, so that a model can refuse a value long after loading.
class SourceMap {
 public:
  // `place` is "file:line" or "--set KEY=VALUE". The empty key stands for the whole file.
  void record(const std::string& key, const std::string& place) { places_[key] = place; }

  // Throws InputError "place: key: cause", at the key or else its nearest parent that was given.
  [[noreturn]] void refuse(std::string_view key, std::string_view cause) const {
    std::string given(key);
    while (!given.empty() && !places_.contains(given)) {
      const auto dot = given.rfind('.');
      given.resize(dot == std::string::npos ? 0 : dot);
    }
    const auto place = places_.find(given);
    throw InputError((place == places_.end() ? "scenario" : place->second) + ": " + std::string(key) + ": " +
                     std::string(cause));
  }

 private:
  std::map<std::string, std::string> places_;
};

}  // namespace fabsim
