#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/format/text.hpp"

namespace fabsim::input {

struct Figure {
  std::string key;  // under `hosts`: "gpu.ll.step"
  std::string value;
  std::string source;
};

struct GpuEntry {
  std::string model;
  std::vector<Figure> figures;
};

// The text of gpus.yaml, embedded by the build.
std::string_view gpuCatalogueText();

// The entries as written, with `like` expanded; the last is what the suffix -PCIe changes.
const std::vector<GpuEntry>& gpuEntries();

// Every model, with and without the suffix.
Words gpuModels();

// `model` is one of gpuModels().
const std::vector<Figure>& gpuFigures(std::string_view model);

}  // namespace fabsim::input
