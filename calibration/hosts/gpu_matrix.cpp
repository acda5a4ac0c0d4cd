// nvidia-smi topo -m, and nvidia-smi -L for the model.
#include <fmt/core.h>

#include <algorithm>

#include "calibration/hosts/listings.hpp"
#include "calibration/import/pattern.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::calibration {
namespace {

using MatrixRow = std::vector<std::string>;

class MatrixReader {
 public:
  MatrixReader(Source& source, Listings& listings) : source_(source), listings_(listings) {}

  void read() {
    for (Line& line : source_.lines) {
      if (line.read) continue;
      const MatrixRow cells = cellsOf(line.text);
      line.read = readModel(line) || readHeader(line, cells) ||
                  (header_ != nullptr && (readLegend(line) || readRow(line, cells)));
    }
    if (header_ != nullptr) finish();
  }

 private:
  bool readModel(const Line& line) {
    static const Pattern model(R"(^GPU (\d+): (.+) \(UUID:)");
    const Match match = model.find(line.text);
    if (!match) return false;
    listings_.claim("GPU " + match[1] + " in nvidia-smi -L", source_, line);
    listings_.gpu = match[2];
    return true;
  }

  bool readHeader(const Line& line, const MatrixRow& cells) {
    static const Pattern gpu(R"(^GPU\d+$)");
    const auto is = [](const char* word) {
      return [word](const std::string& cell) { return input::equalIgnoringCase(cell, word); };
    };
    if (cells.size() < 2 || !is("GPU0")(cells[0]) || is("X")(cells[1])) return false;
    listings_.claim("nvidia-smi topo -m", source_, line);
    header_ = &line;
    columns_.assign(cells.begin(), std::find_if(cells.begin(), cells.end(), is("CPU")));
    while (gpus_ < columns_.size() && gpu.find(columns_[gpus_])) ++gpus_;
    return true;
  }

  bool readLegend(const Line& line) {
    static const Pattern legend(R"(^(?:(?:NIC )?Legend:|(?:X|SYS|SOC|NODE|PHB|PXB|PIX|NV#)\s+=))");
    static const Pattern nic(R"(^(NIC\d+):\s*([\w.-]+)$)");
    const Match match = nic.find(line.text);
    if (match) nic_names_[input::uppered(match[1])] = match[2];
    return match || legend.find(line.text);
  }

  bool readRow(const Line& line, const MatrixRow& cells) {
    static const Pattern path(R"(^(?:X|SYS|SOC|NODE|PHB|PXB|PIX|NV\d{1,2})$)");
    if (cells.empty()) return false;
    const auto column = std::find_if(columns_.begin(), columns_.end(), [&](const std::string& name) {
      return input::equalIgnoringCase(name, cells[0]);
    });
    if (column == columns_.end() || cells.size() < 2 || !path.find(cells[1])) return false;
    const auto index = static_cast<std::size_t>(column - columns_.begin());
    if (index >= gpus_) return true;  // it mirrors the GPUs' rows

    MatrixRow paths;
    for (std::size_t i = 1; i < cells.size() && path.find(cells[i]); ++i)
      paths.push_back(input::equalIgnoringCase(cells[i], "SOC") ? "SYS" : input::uppered(cells[i]));
    if (paths.size() != columns_.size() || paths[index] != "X" || index != rows_.size()) {
      source_.refuse(line,
                     fmt::format("expected the row of GPU{} with {} paths; was the table cut or wrapped?",
                                 rows_.size(), columns_.size()));
    }
    // The CPUs that it is near, and then in later releases its NUMA node.
    affinities_.emplace_back(cells.begin() + 1 + std::ssize(paths), cells.end());
    rows_.push_back(std::move(paths));
    return true;
  }

  std::vector<int> numaNodes() const {
    std::vector<int> nodes;
    MatrixRow cpu_sets;
    for (const MatrixRow& affinity : affinities_) {
      if (affinity.empty() || affinity[0] == "N/A") return {};
      const auto set = std::find(cpu_sets.begin(), cpu_sets.end(), affinity[0]) - cpu_sets.begin();
      if (set == std::ssize(cpu_sets)) cpu_sets.push_back(affinity[0]);
      const auto stated = affinity.size() > 1 ? input::digitsValue(affinity[1]) : std::nullopt;
      nodes.push_back(static_cast<int>(stated.value_or(set)));
    }
    return nodes;
  }

  void finish() {
    if (rows_.size() != gpus_)
      source_.refuse(*header_, fmt::format("has {} GPUs, but there are rows for {}", gpus_, rows_.size()));
    GpuMatrix& matrix = listings_.matrix.emplace();
    matrix.gpu_numa = numaNodes();
    for (const MatrixRow& row : rows_)
      matrix.gpu_to_gpu.emplace_back(row.begin(), row.begin() + std::ssize(rows_));
    for (std::size_t column = gpus_; column < columns_.size(); ++column) {
      const std::string label = input::uppered(columns_[column]);
      const auto named = nic_names_.find(label);
      if (named == nic_names_.end() && label.starts_with("NIC"))
        listings_.notes.push_back(
            fmt::format("{}: no NIC Legend names {}", source_.placeOf(*header_), label));
      matrix.nics.push_back(named == nic_names_.end() ? columns_[column] : named->second);
      for (const MatrixRow& row : rows_) matrix.nic_to_gpu[matrix.nics.back()].push_back(row[column]);
    }
  }

  Source& source_;
  Listings& listings_;
  const Line* header_ = nullptr;
  MatrixRow columns_;
  std::size_t gpus_ = 0;
  std::vector<MatrixRow> rows_, affinities_;
  std::map<std::string, std::string> nic_names_;
};

}  // namespace

void readGpuMatrix(Source& source, Listings& listings) { MatrixReader(source, listings).read(); }

}  // namespace fabsim::calibration
