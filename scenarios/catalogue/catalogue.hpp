#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/format/text.hpp"

namespace fabsim::input {

struct Figure {
  std::string key;  // under `hosts` or `fabric.switch`: "gpu.ll.step"
  std::string value;
  std::string source;
};

struct CatalogueEntry {
  std::string model;
  std::vector<Figure> figures;
};

// Null if there is none.
const Figure* findFigure(const std::vector<Figure>& figures, std::string_view key);

// The texts of gpus.yaml and switches.yaml, embedded by the build.
std::string_view gpuCatalogueText();
std::string_view switchCatalogueText();

// The entries as written, with `like` expanded; the last is what the suffix -PCIe changes.
const std::vector<CatalogueEntry>& gpuEntries();

// Every model, with and without the suffix.
Words gpuModels();

// `model` is one of gpuModels().
const std::vector<Figure>& gpuFigures(std::string_view model);

const std::vector<CatalogueEntry>& switchEntries();
Words switchModels();

// `model` is one of switchModels(). The figure `type` is a value of fabric.type.
const std::vector<Figure>& switchFigures(std::string_view model);

// The catalogue's name for what a driver calls a GPU: "NVIDIA A100-PCIE-40GB" is A100-PCIe.
std::optional<std::string> catalogueModel(const std::string& name);

}  // namespace fabsim::input
