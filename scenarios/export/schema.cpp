#include <fmt/core.h>

#include <cctype>

#include "scenarios/export/export.hpp"
#include "scenarios/format/key.hpp"
#include "scenarios/keys/keys.hpp"

namespace fabsim {
namespace {

using Schema = nlohmann::ordered_json;

Schema schemaOf(const input::Key& key);

void addQuantityForms(const input::Key& key, Schema& forms) {
  using input::Unit;
  switch (key.unit) {
    case Unit::None:
      return;
    case Unit::Text:
      // YAML reads 128 and 2.28 as numbers.
      forms.push_back({{"type", Schema::array({"string", "number", "boolean"})}});
      return;
    case Unit::Number:
    case Unit::Fraction:
      forms.push_back({{"type", "number"}, {"minimum", key.lowest.real}, {"maximum", key.highest.real}});
      break;
    case Unit::Integer:
    case Unit::WholeMetres:
    case Unit::Size:
    case Unit::SizeOrCells:
      forms.push_back({{"type", "integer"}, {"minimum", key.lowest.count}, {"maximum", key.highest.count}});
      break;
    case Unit::Speed:
    case Unit::Duration:
    case Unit::Distance:
      if (key.lowest.count == 0) forms.push_back({{"const", 0}});
  }
  forms.push_back({{"type", "string"}, {"pattern", input::patternOf(key.unit)}});
}

void addWordForm(const input::Key& key, Schema& forms) {
  Schema words = Schema::array();
  for (const std::string_view word : key.words) {
    if (word != "true" && word != "false") words.push_back(word);
    if (word == "true" || word == "false" || word == "off") words.push_back(word == "true");
  }
  if (!words.empty()) forms.push_back({{"enum", words}});
}

void addListForms(const input::Key& key, Schema& forms) {
  const input::Key& item = key.item.front();
  if (!item.modelled) return forms.push_back({{"type", "array"}, {"maxItems", 0}});
  forms.push_back({{"type", "array"},
                   {"minItems", key.least_items},
                   {"maxItems", key.most_items},
                   {"items", schemaOf(item)}});
  if (input::splitsAtCommas(key)) forms.push_back({{"type", "string"}, {"pattern", ","}});
  // A single item needs no brackets.
  if (key.least_items <= 1 && key.unit == input::Unit::None) {
    addQuantityForms(item, forms);
    addWordForm(item, forms);
  }
}

Schema mapForm(const input::Key& key) {
  if (key.any_names) return {{"type", "object"}, {"additionalProperties", schemaOf(key.members.front())}};
  Schema members = Schema::object();
  for (const input::Key& member : key.members) {
    if (member.modelled) members[std::string(member.name)] = schemaOf(member);
  }
  return {{"type", "object"}, {"properties", members}, {"additionalProperties", false}};
}

// What an editor shows on hovering.
std::string hoverText(const input::Key& key) {
  const std::string_view fallback = key.fallback.empty() ? key.rule : key.fallback;
  return fmt::format("{}\nTakes {}.{}", key.help, key.forms(),
                     fallback.empty() ? "" : fmt::format("\nDefault: {}.", fallback));
}

Schema schemaOf(const input::Key& key) {
  Schema forms = Schema::array();
  addWordForm(key, forms);
  addQuantityForms(key, forms);
  if (key.takesList()) addListForms(key, forms);
  if (key.takesMap()) forms.push_back(mapForm(key));
  Schema schema = Schema::object();
  if (!key.help.empty()) schema["description"] = hoverText(key);
  schema.update(forms.size() == 1 ? forms.front() : Schema{{"anyOf", forms}});
  return schema;
}

}  // namespace

std::string scenarioSchema() {
  Schema schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "fabsim scenario"}};
  schema.update(schemaOf(input::scenarioKey()));
  return schema.dump(1) + "\n";
}

std::string schemaComment(const std::filesystem::path& schema) {
  std::string line = "# yaml-language-server: $schema=file://";
  for (const char letter : schema.string()) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("/._-").find(letter) != std::string_view::npos;
    line += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return line + "\n";
}

}  // namespace fabsim
