#include "scenarios/catalogue/catalogue.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "scenarios/format/yaml.hpp"

namespace fabsim::input {
namespace {

const CatalogueEntry& entryOf(const std::vector<CatalogueEntry>& entries, std::string_view model) {
  for (const CatalogueEntry& entry : entries) {
    if (entry.model == model) return entry;
  }
  throw std::logic_error("the catalogue has no " + std::string(model));
}

void setFigure(CatalogueEntry& entry, const Figure& figure) {
  const auto present = std::ranges::find(entry.figures, figure.key, &Figure::key);
  if (present == entry.figures.end()) {
    entry.figures.push_back(figure);
  } else {
    *present = figure;
  }
}

std::vector<CatalogueEntry> readEntries(std::string_view text, const std::string& file) {
  std::vector<CatalogueEntry> entries;
  const Node root = readYaml(std::string(text), file);
  for (const Node& model : root.children) {
    CatalogueEntry entry{model.name, {}};
    for (const Node& line : model.children) {
      if (line.name == "like") {
        entry.figures = entryOf(entries, line.text).figures;
        continue;
      }
      if (line.children.size() != 2) line.refuse("expected [value, source]");
      setFigure(entry, {line.name, line.children.front().text, line.children.back().text});
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<CatalogueEntry> withCards(std::vector<CatalogueEntry> entries) {
  const CatalogueEntry suffix = entries.back();
  entries.pop_back();
  for (CatalogueEntry card : std::vector(entries)) {
    if (!card.model.ends_with(suffix.model)) card.model += suffix.model;
    if (std::ranges::count(entries, card.model, &CatalogueEntry::model) > 0) continue;
    for (const Figure& figure : suffix.figures) setFigure(card, figure);
    entries.push_back(std::move(card));
  }
  return entries;
}

const std::vector<CatalogueEntry>& allModels() {
  static const std::vector<CatalogueEntry> models = withCards(gpuEntries());
  return models;
}

Words namesOf(const std::vector<CatalogueEntry>& entries) {
  Words models;
  for (const CatalogueEntry& entry : entries) models.emplace_back(entry.model);
  return models;
}

}  // namespace

const Figure* findFigure(const std::vector<Figure>& figures, std::string_view key) {
  const auto found = std::ranges::find(figures, key, &Figure::key);
  return found == figures.end() ? nullptr : &*found;
}

const std::vector<CatalogueEntry>& gpuEntries() {
  static const std::vector<CatalogueEntry> entries = readEntries(gpuCatalogueText(), "gpus.yaml");
  return entries;
}

Words gpuModels() { return namesOf(allModels()); }

const std::vector<Figure>& gpuFigures(std::string_view model) { return entryOf(allModels(), model).figures; }

const std::vector<CatalogueEntry>& switchEntries() {
  static const std::vector<CatalogueEntry> entries = readEntries(switchCatalogueText(), "switches.yaml");
  return entries;
}

Words switchModels() { return namesOf(switchEntries()); }

const std::vector<Figure>& switchFigures(std::string_view model) {
  return entryOf(switchEntries(), model).figures;
}

std::optional<std::string> catalogueModel(const std::string& name) {
  std::string spaced = uppered(name);
  const auto separates = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; };
  std::ranges::replace_if(spaced, separates, ' ');
  const Words words = split(spaced, ' ');
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  for (const std::string_view model : gpuModels()) {
    if (has(model)) return std::string(model) + (has("PCIE") || has("NVL") ? "-PCIe" : "");
  }
  return std::nullopt;
}

}  // namespace fabsim::input
