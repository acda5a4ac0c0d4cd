#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/format/findings.hpp"
#include "scenarios/format/node.hpp"
#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/fabric.hpp"
#include "scenarios/sections/hosts.hpp"

namespace fabsim::input {

struct Document {
  Scenario scenario;
  Node given;     // the file's tree with its settings and the files that it names, checked
  Node resolved;  // and with every default written in
  ResolvedHosts hosts;
};

// readDocument's steps. Other files are relative to `folder`.
Node readRoot(const std::string& yaml, const std::filesystem::path& file);
Node withSettings(Node root, const std::vector<std::string>& settings);
Document readTree(Node root, const std::filesystem::path& folder, FileTexts& files);
void refuseImpossibleDefaults(const Document& document);

// `file` names the text in errors, and other files are relative to it. Throws InputError.
Document readDocument(const std::string& yaml, const std::filesystem::path& file,
                      const std::vector<std::string>& settings);

// Replaces `profile` in the checked tree by that file's keys, beneath those that are given. Throws
// InputError.
void inlineProfile(Node& root, const std::filesystem::path& folder, FileTexts& files);

}  // namespace fabsim::input
