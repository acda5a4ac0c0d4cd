#pragma once

#include <filesystem>

#include "scenarios/format/findings.hpp"
#include "scenarios/format/section.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/host.hpp"
#include "scenarios/training/training.hpp"

namespace fabsim::input {

// The text of models.yaml, embedded by the build.
std::string_view modelCatalogueText();

// Before the tree is checked: gives the keys of each `training.model` their declared names, and takes out
// those that say nothing of its shape, so that a whole config.json may be pasted there.
void tidyModels(Node& root, Findings& findings);

// Replaces the path of a config.json in a checked `model` by that file's keys, beneath those that are given.
void inlineModelFile(Node& model, const std::filesystem::path& folder, FileTexts& files);

Transformer readTransformer(const Section& model);

// `job` has its hosts and GPUs.
Training readTraining(const Section& section, const NcclJob& job, const std::vector<Host>& hosts,
                      Findings& findings);

}  // namespace fabsim::input
