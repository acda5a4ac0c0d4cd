#include "scenarios/import/scripts/script_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "scenarios/format/text.hpp"
#include "scenarios/format/typography.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/nccl/variable_names.hpp"

namespace fabsim::script {
namespace {

// Letters of a name, so that every syntax takes it as part of one.
constexpr std::string_view kTag = "__mention";

std::size_t numberOf(std::string_view mention) {
  return input::digitsValue(mention.substr(mention.rfind(kTag) + kTag.size())).value_or(0);
}

// All the formats start a comment alike. A scheduler's directive is none.
std::size_t commentStart(std::string_view line) {
  for (const std::string_view directive : {"#SBATCH", "#PBS", "#BSUB", "#$ "}) {
    if (line.starts_with(directive)) return line.find(" #");
  }
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quote != 0 ? line[i] == quote : line[i] == '"' || line[i] == '\'')
      quote = quote == 0 ? line[i] : '\0';
    if (quote == 0 && line[i] == '#' && (i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t')) return i;
  }
  return line.size();
}

bool isReal(std::string_view name) { return std::ranges::count(nccl::variableNames(), name) > 0; }

bool isMention(std::string_view name) {
  if (name.find("NCCL_") != std::string_view::npos) return true;
  return input::equalIgnoringCase(name.substr(0, 5), "NCCL_") && isReal(input::uppered(name));
}

// Names such as NCCL_ARGS, which NCCL does not read and the script uses for more than to print them.
std::set<std::string, std::less<>> ownNamesIn(const std::vector<input::TextLine>& lines) {
  std::set<std::string, std::less<>> own;
  for (const input::TextLine& each : lines) {
    const std::string_view line = std::string_view(each.text).substr(0, commentStart(each.text));
    if (input::trimmed(line).starts_with("echo ")) continue;
    for (auto at = line.find('$'); at != std::string_view::npos; at = line.find('$', at + 1)) {
      const std::string_view rest = line.substr(at + (line.substr(at).starts_with("${") ? 2 : 1));
      const std::string name(rest.substr(0, nameLength(rest)));
      const bool sets_it =
          line.substr(0, at).ends_with(name + "=") || line.substr(0, at).ends_with(name + "=\"");
      if (name.starts_with("NCCL_") && !sets_it && !isReal(name) && !nccl::isOfPlugin(name) &&
          !name.starts_with("NCCL_TESTS_SPLIT"))
        own.insert(name);
    }
  }
  return own;
}

}  // namespace

bool isNameLetter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t nameLength(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) != 0) return 0;
  return std::ranges::find_if_not(text, isNameLetter) - text.begin();
}

std::string untagged(std::string_view text) {
  std::string plain;
  for (auto at = text.find(kTag); at != std::string_view::npos; at = text.find(kTag)) {
    plain += text.substr(0, at);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789", at + kTag.size()), text.size()));
  }
  return plain.append(text);
}

std::vector<std::string_view> mentionsIn(std::string_view text) {
  std::vector<std::string_view> found;
  for (auto at = text.find(kTag); at != std::string_view::npos; at = text.find(kTag)) {
    std::size_t start = at;
    while (start > 0 && isNameLetter(text[start - 1])) --start;
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at + kTag.size()), text.size());
    found.push_back(text.substr(start, end - start));
    text.remove_prefix(end);
  }
  return found;
}

// Number 0 is no mention: it stands for a name without a tag.
ScriptText::ScriptText(std::string name, const std::vector<input::TextLine>& lines)
    : name_(std::move(name)), own_names_(ownNamesIn(lines)), mentions_{{"", 0, Outcome::Comment}} {
  for (const input::TextLine& line : lines) addLine(line.text, line.number);
}

void ScriptText::addLine(std::string line, int number) {
  std::erase_if(line, [](unsigned char c) { return c < ' ' && c != '\t'; });
  if (line.starts_with("```")) line.clear();  // of Markdown
  if (line.find(kTag) != std::string::npos) line = untagged(line);
  const std::string code = line.substr(0, commentStart(line));
  if (const std::string found = code.find("NCCL_") == code.npos ? "" : input::typographyIn(code);
      !found.empty()) {
    warnings_.push_back(
        {"typographic-character", Severity::Warning, "jobs.0.env",
         fmt::format("{}:{} has {}. It is read as meant, which a shell and NCCL would not do.", name_, number,
                     found),
         "Retype it in the file that the job uses."});
    line = input::withoutTypography(code);
  }
  const std::size_t comment = commentStart(line);
  if (comment == line.size() && input::trimmed(line).ends_with('\\') && !line.ends_with('\\')) {
    warnings_.push_back({"typographic-character", Severity::Warning, "jobs.0.env",
                         fmt::format("{}:{} has a blank after its last backslash. It is joined to the next "
                                     "line, which a shell would not do.",
                                     name_, number),
                         "Remove the blank in the file that the job uses."});
    line.resize(line.rfind('\\') + 1);
  }
  for (std::size_t i = 0; i < line.size();) {
    std::string_view name = std::string_view(line).substr(i, nameLength(std::string_view(line).substr(i)));
    const std::size_t start = i;
    i += std::max<std::size_t>(name.size(), 1);
    if (start >= comment || !isMention(name)) {
      tagged_ += line.substr(start, i - start);
      continue;
    }
    if (start > 0 && line[start - 1] == '-' && name.substr(1).starts_with("NCCL_")) {  // -xNCCL_ALGO
      tagged_ += {name[0], ' '};
      name.remove_prefix(1);
    }
    // Apptainer takes these off inside its container.
    const std::size_t typed = name.size();
    for (const std::string_view prefix : {"APPTAINERENV_", "SINGULARITYENV_"}) {
      if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
    if (name.size() < typed) container_names_.emplace(name);
    if (own_names_.contains(name)) tagged_ += '_';  // so that it is a variable like any other
    tagged_ += fmt::format("{}{}{}", name, kTag, mentions_.size());
    const std::string_view before = std::string_view(line).substr(0, start);
    const bool expands = before.ends_with('$') || before.ends_with("${");
    mentions_.push_back({std::string(name), number, expands ? Outcome::Harmless : Outcome::Unread});
  }
  tagged_ += '\n';
}

int ScriptText::lineOf(std::string_view mention) const {
  const std::size_t number = mention.find(kTag) == std::string_view::npos ? 0 : numberOf(mention);
  return number < mentions_.size() ? mentions_[number].line : 0;
}

std::string ScriptText::placeOf(std::string_view mention) const {
  return fmt::format("{}:{}", name_, lineOf(mention));
}

void ScriptText::markRead(std::string_view text) {
  for (const std::string_view mention : mentionsIn(text)) {
    if (lineOf(mention) > 0) mentions_[numberOf(mention)].outcome = Outcome::Read;
  }
}

void ScriptText::markHarmless(std::string_view text) {
  for (const std::string_view mention : mentionsIn(text)) {
    if (lineOf(mention) > 0) mentions_[numberOf(mention)].outcome = Outcome::Harmless;
  }
}

void ScriptText::markUnread(std::string_view text, const std::string& why, const char* id) {
  for (const std::string_view name : mentionsIn(text)) {
    if (lineOf(name) == 0) continue;
    Mention& mention = mentions_[numberOf(name)];
    mention = {mention.name, mention.line, Outcome::Unread, why, id};
  }
}

void ScriptText::warn(std::string_view mention, const char* id, const std::string& what, const char* fix) {
  const std::string name = untagged(mention);
  if (nccl::onlyLogs(name) || nccl::isOfOtherSoftware(name)) return;
  warnings_.push_back({id, Severity::Warning, "jobs.0.env." + name,
                       fmt::format("{}: {} {}.", placeOf(mention), input::excerpt(name), what), fix});
}

void ScriptText::refuse(std::string_view mention, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", placeOf(mention), cause));
}

void ScriptText::noteIncluded(const std::string& file, std::string_view words) {
  const std::size_t at = std::min(tagged_.find(words), tagged_.size());
  spend(at);
  const auto line = std::count(tagged_.begin(), tagged_.begin() + static_cast<std::ptrdiff_t>(at), '\n') + 1;
  included_.emplace(untagged(file), at == tagged_.size() ? name_ : fmt::format("{}:{}", name_, line));
}

void ScriptText::spend(std::size_t bytes) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  spent_ += bytes;
  if (spent_ > kMostBytes)
    throw InputError(
        name_ +
        ": has too many commands, calls or variables to follow; give a file with only the lines that apply");
}

bool ScriptText::mentionsAny() const { return mentions_.size() > 1; }

std::vector<Finding> ScriptText::findings(const std::map<std::string, std::string>& values) const {
  std::vector<Finding> found = warnings_;
  std::set<int> harmless;
  std::set<std::pair<int, std::string_view>> named;
  for (const Mention& mention : mentions_) {
    if (mention.outcome == Outcome::Comment || mention.outcome == Outcome::Read) continue;
    const std::string name = input::uppered(mention.name);
    if (mention.outcome == Outcome::Harmless || own_names_.contains(name) || nccl::onlyLogs(name) ||
        nccl::isOfOtherSoftware(name)) {
      harmless.insert(mention.line);
    } else if (named.emplace(mention.line, mention.name).second) {
      const bool has_value = values.contains(name);
      found.push_back(
          {mention.id, Severity::Warning, "jobs.0.env." + input::excerpt(name),
           fmt::format("{}:{}: {} {}, so {}.", name_, mention.line, input::excerpt(mention.name), mention.why,
                       has_value ? "this run takes " + input::excerpt(values.at(name)) : "it is left out"),
           fmt::format("If the job has {} value, add --set jobs.0.env.{}=VALUE.", has_value ? "another" : "a",
                       input::excerpt(name))});
    }
  }
  for (const auto& [line, name] : named) harmless.erase(line);
  if (harmless.empty()) return found;
  std::vector<std::string> places;
  places.reserve(harmless.size());
  for (const int line : harmless) places.push_back(fmt::format("{}:{}", name_, line));
  found.push_back(
      {"variable-only-mentioned", Severity::Info, "jobs.0.env",
       fmt::format("Not read, as they only use a variable or set one for logs or other software: {}.",
                   fmt::join(places, ", ")),
       ""});
  return found;
}

}  // namespace fabsim::script
