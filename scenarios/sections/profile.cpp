#include <fmt/core.h>

#include "scenarios/format/key.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/sections/document.hpp"

namespace fabsim::input {
namespace {

const Node* modelOf(const Node* host) {
  const Node* gpu = host == nullptr ? nullptr : host->find("gpu");
  return gpu == nullptr || gpu->isScalar() ? gpu : gpu->find("model");
}

// One GPU's timings on another would give plausible times that nothing measured.
void checkModels(const Node& profile, const Node& root) {
  const Node* fitted = modelOf(profile.find("hosts"));
  const Node* hosts = root.find("hosts");
  if (fitted == nullptr || hosts == nullptr) return;
  const auto check_model = [&](const Node& host) {
    const Node* model = modelOf(&host);
    if (model != nullptr && model->text != fitted->text)
      model->refuse(fmt::format("is {}, and the profile was fitted to {} ({})", model->text, fitted->text,
                                fitted->place));
  };
  check_model(*hosts);
  if (const Node* overrides = hosts->find("overrides")) {
    for (const Node& change : overrides->children) check_model(change);
  }
}

// `gpu: H100` would replace the profile's map, where `gpu: {model: H100}` merges into it.
void expandShorthands(Node& given, const Node& profile, const Key& key) {
  if (!profile.isMap()) return;
  expandShorthand(given, &key);
  for (const Node& member : profile.children) {
    if (Node* own = given.find(member.name)) expandShorthands(*own, member, *key.member(member.name));
  }
}

}  // namespace

void inlineProfile(Node& root, const std::filesystem::path& folder, FileTexts& files) {
  const Node* name = root.find("profile");
  if (name == nullptr) return;
  const std::filesystem::path file = folder / name->text;
  Node profile = readYaml(readNamedFile(*name, file, files), oneLine(file.string()));
  if (!profile.isMap() || profile.find("version") == nullptr)
    profile.refuse("expected a profile, with a version; `fabsim calibrate --out` writes one");
  check(profile, scenarioKey());
  for (const Node& member : profile.children) {
    if (member.name != "version" && member.name != "hosts" && member.name != "fabric")
      member.refuse("a profile holds only version, hosts and fabric");
  }
  checkModels(profile, root);
  root.erase("profile");
  expandShorthands(root, profile, scenarioKey());
  merge(profile, root, &scenarioKey());
  root.children = std::move(profile.children);
  check(root, scenarioKey());
}

}  // namespace fabsim::input
