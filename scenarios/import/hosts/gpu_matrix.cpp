// nvidia-smi topo -m, and nvidia-smi -L for the model.
#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/import/hosts/listings.hpp"
#include "scenarios/import/pattern.hpp"

namespace fabsim::importer {
namespace {

using MatrixRow = std::vector<std::string>;

bool isPath(const std::string& cell) {
  static const Pattern path(R"(^(?:X|SYS|SOC|NODE|PHB|PXB|PIX|NV\d{1,2})$)");
  return static_cast<bool>(path.find(cell));
}

class MatrixReader {
 public:
  MatrixReader(Source& source, Listings& listings) : source_(source), listings_(listings) {}

  void read() {
    for (next_ = 0; next_ < source_.lines.size();) {
      Line& line = source_.lines[next_++];
      if (line.read) continue;
      const MatrixRow cells = cellsOf(line.text);
      line.read = readModel(line) || readHeader(line, cells) ||
                  (header_ != nullptr && (readLegend(line) || readRow(line, cells)));
    }
    if (header_ != nullptr) finish();
  }

 private:
  // Adds the cells of the lines that follow, while `continues` takes them for the rest of a wrapped line.
  template <class Test>
  void joinWrapped(MatrixRow& cells, Test continues) {
    for (; next_ < source_.lines.size(); ++next_) {
      const MatrixRow more = cellsOf(source_.lines[next_].text);
      if (more.empty() || !continues(more)) return;
      cells.insert(cells.end(), more.begin(), more.end());
      source_.lines[next_].read = true;
    }
  }

  [[noreturn]] void refuseBroken(const Line& line, const std::string& cause) const {
    source_.refuse(
        line, cause + "; if the table was cut or wrapped, save it again with `nvidia-smi topo -m > FILE`");
  }

  bool readModel(const Line& line) {
    static const Pattern model(R"(^GPU (\d+): (.+) \(UUID:)", "UUID");
    const Match match = model.find(line.text);
    if (!match) return false;
    listings_.claim("GPU " + match[1] + " in nvidia-smi -L", source_, line);
    listings_.gpu = match[2];
    return true;
  }

  bool readHeader(const Line& line, MatrixRow cells) {
    static const Pattern gpu(R"(^GPU\d+$)");
    const auto is = [](const char* word) {
      return [word](const std::string& cell) { return input::equalIgnoringCase(cell, word); };
    };
    if (cells.size() < 2 || !is("GPU0")(cells[0]) || is("X")(cells[1])) return false;
    listings_.claim("nvidia-smi topo -m", source_, line);
    header_ = &line;
    joinWrapped(cells, [](const MatrixRow& more) {
      static const Pattern name(R"(^\w+$)");
      return std::ranges::all_of(more,
                                 [](const std::string& cell) { return name.find(cell) && !isPath(cell); });
    });
    // "CPU Affinity", then in later releases "NUMA Affinity" and "GPU NUMA ID".
    affinity_columns_ = std::ranges::count_if(cells, is("Affinity")) + std::ranges::count_if(cells, is("ID"));
    columns_.assign(cells.begin(), std::ranges::find_if(cells, is("CPU")));
    while (gpus_ < columns_.size() && gpu.find(columns_[gpus_])) ++gpus_;
    return true;
  }

  bool readLegend(const Line& line) {
    static const Pattern legend(R"(^(?:(?:NIC )?Legend:|(?:X|SYS|SOC|NODE|PHB|PXB|PIX|NV#)\s+=))");
    static const Pattern nic(R"(^(NIC\d+):\s*([\w.-]+)$)");
    const Match match = nic.find(line.text);
    if (match) nic_names_[input::uppered(match[1])] = match[2];
    const bool read = match || legend.find(line.text);
    in_legend_ = in_legend_ || read;
    return read;
  }

  bool readRow(const Line& line, MatrixRow cells) {
    if (in_legend_ || cells.size() < 2 || !isPath(cells[1]) || isPath(cells[0])) return false;
    joinWrapped(cells, [](const MatrixRow& more) {
      static const Pattern affinity(R"(^(?:[\d,-]*\d[\d,-]*|N/A)$)");
      return std::ranges::all_of(more,
                                 [](const std::string& cell) { return isPath(cell) || affinity.find(cell); });
    });
    const auto column = std::ranges::find_if(
        columns_, [&](const std::string& name) { return input::equalIgnoringCase(name, cells[0]); });
    if (column == columns_.end())
      refuseBroken(line, fmt::format("{} has a row and no column", input::excerpt(cells[0])));
    const auto index = static_cast<std::size_t>(column - columns_.begin());
    if (index >= gpus_) return true;  // it mirrors the GPUs' rows

    MatrixRow paths;
    for (std::size_t i = 1; i < cells.size() && isPath(cells[i]); ++i)
      paths.push_back(input::equalIgnoringCase(cells[i], "SOC") ? "SYS" : input::uppered(cells[i]));
    if (paths.size() != columns_.size() || paths[index] != "X" || index != rows_.size())
      refuseBroken(line,
                   fmt::format("expected the row of GPU{} with {} paths", rows_.size(), columns_.size()));
    for (std::size_t other = 0; other < index; ++other) {
      if (paths[other] != rows_[other][index])
        refuseBroken(line, fmt::format("its path to GPU{} is not that GPU's to it", other));
    }
    // The CPUs that it is near, and then in later releases its NUMA node.
    affinities_.emplace_back(cells.begin() + 1 + std::ssize(paths), cells.end());
    // A spreadsheet splits "0-15,32-47" into two cells, which the line then has from the start.
    if (source_.lines[next_ - 1].number != line.number && std::ssize(affinities_.back()) > affinity_columns_)
      refuseBroken(line, "it has more cells than the table has columns");
    rows_.push_back(std::move(paths));
    return true;
  }

  std::vector<int> numaNodes() const {
    std::vector<int> nodes;
    MatrixRow cpu_sets;
    for (const MatrixRow& affinity : affinities_) {
      if (affinity.empty() || affinity[0] == "N/A") return {};
      const auto set = std::ranges::find(cpu_sets, affinity[0]) - cpu_sets.begin();
      if (set == std::ssize(cpu_sets)) cpu_sets.push_back(affinity[0]);
      const auto stated = affinity.size() > 1 ? input::digitsValue(affinity[1]) : std::nullopt;
      nodes.push_back(static_cast<int>(stated.value_or(set)));
    }
    return nodes;
  }

  void finish() {
    if (rows_.size() != gpus_)
      refuseBroken(*header_, fmt::format("has {} GPUs, but there are rows for {}", gpus_, rows_.size()));
    for (const auto& [label, name] : nic_names_) {
      const auto same = [&nic = label](const std::string& column) {
        return input::equalIgnoringCase(column, nic);
      };
      if (std::ranges::none_of(columns_, same))
        refuseBroken(*header_, label + " is in the legend and has no column");
    }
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
  bool in_legend_ = false;
  MatrixRow columns_;
  std::size_t gpus_ = 0;
  std::ptrdiff_t affinity_columns_ = 0;
  std::size_t next_ = 0;  // of the lines
  std::vector<MatrixRow> rows_, affinities_;
  std::map<std::string, std::string> nic_names_;
};

}  // namespace

void readGpuMatrix(Source& source, Listings& listings) { MatrixReader(source, listings).read(); }

}  // namespace fabsim::importer
