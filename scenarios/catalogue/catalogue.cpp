#include "scenarios/catalogue/catalogue.hpp"

#include <algorithm>
#include <stdexcept>

#include "scenarios/format/yaml_reader.hpp"

namespace fabsim::input {
namespace {

const GpuEntry& entryOf(const std::vector<GpuEntry>& entries, std::string_view model) {
  for (const GpuEntry& entry : entries) {
    if (entry.model == model) return entry;
  }
  throw std::logic_error("the catalogue has no " + std::string(model));
}

void setFigure(GpuEntry& entry, const Figure& figure) {
  const auto present = std::find_if(entry.figures.begin(), entry.figures.end(),
                                    [&](const Figure& other) { return other.key == figure.key; });
  if (present == entry.figures.end()) {
    entry.figures.push_back(figure);
  } else {
    *present = figure;
  }
}

std::vector<GpuEntry> readEntries() {
  std::vector<GpuEntry> entries;
  const Node root = readYaml(std::string(gpuCatalogueText()), "gpus.yaml");
  for (const Node& model : root.children) {
    GpuEntry entry{model.name, {}};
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

std::vector<GpuEntry> withCards(std::vector<GpuEntry> entries) {
  const GpuEntry suffix = entries.back();
  entries.pop_back();
  for (GpuEntry card : std::vector(entries)) {
    card.model += suffix.model;
    for (const Figure& figure : suffix.figures) setFigure(card, figure);
    entries.push_back(std::move(card));
  }
  return entries;
}

const std::vector<GpuEntry>& allModels() {
  static const std::vector<GpuEntry> models = withCards(gpuEntries());
  return models;
}

}  // namespace

const std::vector<GpuEntry>& gpuEntries() {
  static const std::vector<GpuEntry> entries = readEntries();
  return entries;
}

Words gpuModels() {
  Words models;
  for (const GpuEntry& entry : allModels()) models.emplace_back(entry.model);
  return models;
}

const std::vector<Figure>& gpuFigures(std::string_view model) { return entryOf(allModels(), model).figures; }

}  // namespace fabsim::input
