#pragma once

#include <gmock/gmock.h>

#include "scenarios/import/import.hpp"
#include "scenarios/import/source.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::importer {

inline std::string sample(const std::string& name) {
  return contentsOf(FABSIM_SOURCE_DIR "/tests/scenarios/import/samples/" + name);
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

template <class Action>
std::string refusalOf(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "not refused";
}

}  // namespace fabsim::importer
