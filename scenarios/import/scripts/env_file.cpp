#include "scenarios/import/scripts/env_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "scenarios/format/limits.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/import/scripts/readers.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim {
namespace {

struct EnvFile {
  script::ScriptText text;
  bool is_conf = false;
  std::map<std::string, script::Value> values{};
};

// pdsh and the like print each host's variables.
script::Variables readEachWriter(script::Format format, const std::vector<input::TextLine>& lines,
                                 script::ScriptText& text) {
  const input::Words tagged = input::split(text.tagged(), '\n');
  std::map<std::string, std::string> texts;
  for (std::size_t i = 0; i < lines.size(); ++i) texts[lines[i].writer].append(tagged[i]).append("\n");
  texts.erase("");
  if (texts.size() < 2) texts = {{"", text.tagged()}};
  std::optional<script::Variables> all;
  for (const auto& [writer, own] : texts) {
    const script::Variables read = format == script::Format::EnvOutput
                                       ? script::readEnvOutput(own, text)
                                       : script::readShellScript(own, script::Variables(text));
    if (all) all->agreeWith(read, "differs between hosts", "is set on only some hosts");
    if (!all) all = read;
  }
  return all.value_or(script::Variables(text));
}

script::Variables readAs(script::Format format, const std::vector<input::TextLine>& lines,
                         script::ScriptText& text) {
  if (format == script::Format::NcclConf) return script::readNcclConf(text);
  if (format == script::Format::Dockerfile) return script::readDockerfile(text);
  if (format == script::Format::Manifest) return script::readManifest(text);
  if (format == script::Format::Python) return script::readPythonScript(text);
  return readEachWriter(format, lines, text);
}

EnvFile readEnvFile(const std::string& path) {
  const std::string name = input::oneLine(path), bytes = input::readFile(path);
  if (bytes.size() > input::kMaxFileBytes) throw InputError(name + ": is too large for a job script");
  const std::vector<input::TextLine> lines = input::linesOf(bytes, name);
  EnvFile file{script::ScriptText(name, lines)};
  const script::Format format = script::formatOf(path, file.text.tagged());
  file.is_conf = format == script::Format::NcclConf;
  file.values = readAs(format, lines, file.text).accept();
  if (!file.text.mentionsAny() && file.text.included().empty())
    throw InputError(name + ": sets no NCCL_ variable; expected lines such as export NCCL_ALGO=Ring");
  return file;
}

// A script's paths are those of the cluster, so only the file's own name is compared.
void noteIncluded(const EnvFile& file, const std::vector<EnvFile>& all, std::vector<Finding>& findings) {
  const auto lastPart = [](std::string path) {
    std::erase_if(path, [](char c) { return c == '"' || c == '\''; });
    return path.substr(path.rfind('/') + 1);
  };
  for (const auto& [included, place] : file.text.included()) {
    const auto same = [&, &path = included](const EnvFile& other) {
      return &other != &file && lastPart(other.text.name()) == lastPart(path);
    };
    if (std::ranges::any_of(all, same)) continue;
    findings.push_back(
        {"source-not-read", Severity::Warning, "jobs.0.env",
         fmt::format("{} takes variables from {}, which is not read, so this run lacks any that it sets.",
                     place, input::excerpt(included)),
         "If it sets any of NCCL's, give it as a second --env-file; the later file wins."});
  }
}

}  // namespace

EnvFiles readEnvFiles(const std::vector<std::string>& files) {
  std::vector<EnvFile> all;
  all.reserve(files.size());
  for (const std::string& path : files) all.push_back(readEnvFile(path));
  // By precedence: scripts from the last, then each nccl.conf from the first.
  std::vector<EnvFile*> order;
  for (EnvFile& file : all) order.insert(file.is_conf ? order.end() : order.begin(), &file);

  EnvFiles result;
  std::map<std::string, std::string> values;
  std::map<std::string, std::pair<const EnvFile*, const script::Value*>> decided;
  for (EnvFile* file : order) {
    for (const auto& [name, value] : file->values) {
      if (value.only_passed) continue;
      const auto [winner, is_new] = decided.try_emplace(name, file, &value);
      const auto [other, held] = winner->second;
      // What a script unsets is still open to nccl.conf.
      const bool wins = is_new || (file->is_conf && held->certain && !values.contains(name));
      if (wins && !value.text.empty()) {
        values[name] = value.text;
        result.variables[name] = {value.text, file->text.placeOf(value.mentions.front())};
      } else if (!wins && value.certain && value.text != held->text && !value.mentions.empty()) {
        file->text.markUnread(value.mentions.front(),
                              (held->certain ? "is replaced in " : "may be changed in ") + other->text.name(),
                              held->certain ? "variable-set-twice" : "variable-not-read");
      }
    }
  }
  for (const EnvFile& file : all) {
    for (const Finding& finding : file.text.findings(values)) result.findings.push_back(finding);
    noteIncluded(file, all, result.findings);
  }
  return result;
}

}  // namespace fabsim
