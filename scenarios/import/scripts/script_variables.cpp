#include "scenarios/import/scripts/script_variables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/text.hpp"

namespace fabsim::script {
namespace {

const char* whyUnknown(char part) {
  if (part == kFromOutside) return "takes its value from outside the file";
  return part == kFromCommand ? "takes its value from a command" : "has a value that is not certain";
}

}  // namespace

bool isNcclName(std::string_view name) { return name.starts_with("NCCL_"); }

const Value* Variables::find(std::string_view name) const {
  const auto found = values_.find(untagged(name));
  return found == values_.end() ? nullptr : &found->second;
}

Variables Variables::copy() const {
  constexpr std::size_t kVariableCost = 96;
  for (const auto& [name, value] : values_)
    text_->spend(kVariableCost * (1 + value.mentions.size() / 2) + value.text.size() / 16);
  return *this;
}

// An uncertain text is kept, since it may hold a launcher's flags.
std::string Variables::expanded(std::string_view name) const {
  const Value* value = find(name);
  if (value == nullptr) return {kFromOutside};
  text_->spend(value->text.size());
  if (!isNcclName(name) && !value->mentions.empty()) text_->markHarmless(value->mentions.front());
  if (value->certain) return value->text;
  std::string text = kNotEvaluated + value->text;
  std::ranges::replace_if(
      text, [](char c) { return c == ' ' || (c >= '\4' && c <= '\n'); }, kNotEvaluated);
  return text;
}

void Variables::set(std::string_view name, std::string value, bool exported) {
  const std::size_t unknown = value.find_first_of(kUnknownParts);
  if (isNcclName(name) && unknown != std::string::npos) return doubt(name, whyUnknown(value[unknown]));
  const bool lower_case = !isNcclName(name) && isNcclName(input::uppered(name));
  text_->markUnread(name,
                    lower_case ? "is not in upper case, as NCCL needs" : "is not set where the job starts");
  Value& held = values_[untagged(name)];
  if (!held.certain || held.text != value) {
    for (const std::string& mention : held.mentions) {
      if (held.certain && isNcclName(name))
        text_->markUnread(mention, fmt::format("is changed at line {}", text_->lineOf(name)),
                          "variable-set-twice");
    }
    held.mentions.clear();
  }
  text_->spend(held.mentions.size());
  held.text = std::move(value);
  held.mentions.emplace_back(name);
  held.certain = true;
  held.only_passed = false;
  held.exported = held.exported || exported;
}

void Variables::pass(std::string_view name) {
  const auto held = values_.find(untagged(name));
  if (held == values_.end()) {
    text_->markUnread(name, whyUnknown(kFromOutside));
    values_[untagged(name)] = {{kFromOutside}, {}, false, true, true};
    return;
  }
  text_->markHarmless(name);
  held->second.exported = true;
  held->second.mentions.emplace_back(name);
}

void Variables::doubt(std::string_view name, const std::string& why) {
  Value& held = values_[untagged(name)];
  for (const std::string& mention : held.mentions) {
    if (held.certain && isNcclName(name))
      text_->markUnread(mention, fmt::format("may be changed at line {}", text_->lineOf(name)));
  }
  text_->markUnread(name, why);
  held.mentions.clear();
  held.certain = held.only_passed = false;
}

void Variables::doubtAllIn(std::string_view text, const std::string& why) {
  for (const std::string_view mention : mentionsIn(text)) {
    const std::string_view before = text.substr(0, mention.data() - text.data());
    if (!before.ends_with('$') && !before.ends_with("${")) doubt(mention, why);
  }
}

void Variables::forgetUnexported() {
  std::erase_if(values_, [](const auto& each) { return !each.second.exported && !isNcclName(each.first); });
}

bool Variables::hasNcclVariables() const {
  const auto first = values_.lower_bound("NCCL_");
  return first != values_.end() && isNcclName(first->first);
}

void Variables::agreeWith(const Variables& other, const std::string& differing, const std::string& lacking) {
  for (const auto& [name, theirs] : other.values_) {
    if (lacking.empty() && isNcclName(name)) values_.try_emplace(name, theirs);
    if (isNcclName(name)) values_.try_emplace(name);
  }
  for (auto& [name, ours] : values_) {
    const Value* found = other.find(name);
    if (!isNcclName(name) || (found == nullptr && lacking.empty())) continue;
    const Value theirs = found == nullptr ? Value() : *found;
    const bool both = !ours.text.empty() && !theirs.text.empty();
    const bool agree = ours.certain && theirs.certain && ours.text == theirs.text;
    text_->spend(ours.mentions.size() * theirs.mentions.size());
    for (const std::string& mention : theirs.mentions) {
      if (std::ranges::count(ours.mentions, mention) == 0) ours.mentions.push_back(mention);
    }
    if (agree || (ours.only_passed && (theirs.only_passed || found == nullptr))) continue;
    if (lacking.empty() && (ours.only_passed || theirs.only_passed)) {
      if (ours.only_passed) ours = theirs;
      continue;
    }
    for (const std::string& mention : ours.mentions)
      text_->markUnread(mention, both || lacking.empty() ? differing : lacking);
    ours = {"", {}, false, true};
  }
}

std::map<std::string, Value> Variables::accept() const {
  std::map<std::string, Value> accepted;
  for (const auto& [name, value] : values_) {
    if (!isNcclName(name)) continue;
    accepted[name] = value;
    accepted[name].text = value.certain ? untagged(value.text) : "";
    if (!value.certain) continue;
    for (const std::string& mention : value.mentions) text_->markRead(mention);
  }
  return accepted;
}

}  // namespace fabsim::script
