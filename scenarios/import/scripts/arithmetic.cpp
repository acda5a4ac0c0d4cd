#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/script_variables.hpp"

namespace fabsim::script {
namespace {

using Integer = std::optional<std::int64_t>;

Integer literalValue(const std::string& text) {
  char* end = nullptr;
  errno = 0;
  const std::int64_t value = std::strtoll(text.c_str(), &end, 0);
  return text.empty() || *end != '\0' || errno != 0 ? std::nullopt : Integer(value);
}

Integer applyOperator(std::string_view sign, std::int64_t left, std::int64_t right) {
  constexpr int kBits = 63;
  std::int64_t result = 1;
  if (sign == "+") return __builtin_add_overflow(left, right, &result) ? std::nullopt : Integer(result);
  if (sign == "-") return __builtin_sub_overflow(left, right, &result) ? std::nullopt : Integer(result);
  if (sign == "*") return __builtin_mul_overflow(left, right, &result) ? std::nullopt : Integer(result);
  if (left < 0 || right < 0) return std::nullopt;
  if (sign == "&" || sign == "|") return sign == "&" ? left & right : left | right;
  if (sign == "/" || sign == "%")
    return right == 0 ? std::nullopt : Integer(sign == "%" ? left % right : left / right);
  if (right >= kBits) return std::nullopt;
  if (sign == ">>") return left >> right;
  if (sign == "<<") return applyOperator("*", left, std::int64_t{1} << right);
  for (; right > 0; --right) {
    if (__builtin_mul_overflow(result, left, &result)) return std::nullopt;
  }
  return result;
}

struct ArithmeticParser {
  std::string_view rest;
  const Variables& variables;
  int operands = 0;

  bool take(std::string_view sign) {
    rest = input::trimmed(rest);
    if (!rest.starts_with(sign)) return false;
    rest.remove_prefix(sign.size());
    return true;
  }

  Integer operand() {
    constexpr int kMostOperands = 100;
    if (++operands > kMostOperands || take("--") || take("++")) return std::nullopt;
    if (take("(")) {
      const Integer inner = expression(0);
      return take(")") ? inner : std::nullopt;
    }
    if (take("-")) {
      const Integer inner = operand();
      return inner && !take("**") ? applyOperator("-", 0, *inner) : std::nullopt;
    }
    const std::string word(rest.begin(), std::ranges::find_if_not(rest, isNameLetter));
    rest.remove_prefix(word.size());
    if (nameLength(word) == 0) return literalValue(word);
    variables.text().markHarmless(word);
    return literalValue(variables.expanded(word));
  }

  Integer expression(int least) {
    using Level = std::pair<std::string_view, int>;
    constexpr auto kLevels = std::to_array<Level>({{"**", 5},
                                                   {"*", 4},
                                                   {"/", 4},
                                                   {"%", 4},
                                                   {"+", 3},
                                                   {"-", 3},
                                                   {"<<", 2},
                                                   {">>", 2},
                                                   {"&", 1},
                                                   {"|", 0}});
    Integer left = operand();
    while (left) {
      rest = input::trimmed(rest);
      const auto next =
          std::ranges::find_if(kLevels, [&](const Level& level) { return rest.starts_with(level.first); });
      if (next == kLevels.end() || next->second < least) break;
      take(next->first);
      const Integer right = expression(next->first == "**" ? next->second : next->second + 1);
      left = right ? applyOperator(next->first, *left, *right) : std::nullopt;
    }
    return left;
  }
};

}  // namespace

std::optional<std::int64_t> integerValue(std::string_view expression, const Variables& variables) {
  ArithmeticParser parser{expression, variables};
  const Integer value = parser.expression(0);
  return input::trimmed(parser.rest).empty() ? value : std::nullopt;
}

}  // namespace fabsim::script
