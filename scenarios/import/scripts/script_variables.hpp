#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/scripts/script_text.hpp"

namespace fabsim::script {

struct Value {
  std::string text;                   // empty if unset
  std::vector<std::string> mentions;  // that gave it; the first sets it
  bool certain = true;
  bool exported = false;
  bool only_passed = false;  // the file hands it on without setting it, so another file may
};

// The variables at one point of a file: NCCL's and the file's own. Names are given with any tag. A mention
// counts as read only once `accept` has found its value in the job's variables.
class Variables {
 public:
  explicit Variables(ScriptText& text) : text_(&text) {}

  ScriptText& text() const { return *text_; }
  const std::map<std::string, Value>& all() const { return values_; }
  const Value* find(std::string_view name) const;

  // A copy that counts towards the file's limit of work.
  Variables copy() const;

  // What $NAME gives.
  std::string expanded(std::string_view name) const;

  // A value with an unknown part makes an NCCL variable uncertain.
  void set(std::string_view name, std::string value, bool exported = true);

  // The variable, with whatever value it has, is handed on: `export NAME`, `mpirun -x NAME`.
  void pass(std::string_view name);

  // The mention may set the variable, so that no earlier value is certain either.
  void doubt(std::string_view name, const std::string& why);
  void doubtAllIn(std::string_view text, const std::string& why);

  void forgetUnexported();
  bool hasNcclVariables() const;

  // Keeps the values that `other` has too. Where only one of the two sets a variable, `lacking` says why it
  // is uncertain; if that is empty the value is kept.
  void agreeWith(const Variables& other, const std::string& differing, const std::string& lacking);

  // NCCL's variables, each with an empty text if it is unset or uncertain.
  std::map<std::string, Value> accept() const;

 private:
  ScriptText* text_;
  std::map<std::string, Value> values_;
};

bool isNcclName(std::string_view name);

// Integers and the file's variables under + - * / // % ** << >> and parentheses. Absent for anything else,
// and where a shell and Python would differ or overflow.
std::optional<std::int64_t> integerValue(std::string_view expression, const Variables& variables);

}  // namespace fabsim::script
