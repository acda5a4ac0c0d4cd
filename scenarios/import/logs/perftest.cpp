// The tables of ib_write_bw, ib_write_lat and their relatives.

#include <algorithm>
#include <utility>

#include "scenarios/format/text.hpp"
#include "scenarios/import/logs/readers.hpp"
#include "scenarios/import/pattern.hpp"

namespace fabsim::importer {
namespace {

class PerftestReader {
 public:
  PerftestReader(Source& source, Imported& into) : source_(source), into_(into) {}

  void read() {
    for (Line& line : source_.lines)
      line.read =
          readMemory(line) || readTitle(line) || readHeader(line) || readRow(line) || readSettings(line);
  }

 private:
  // These lines come before the title.
  bool readMemory(const Line& line) {
    static const Pattern gpu("allocated GPU buffer|DMA-BUF for GPU buffer", "GPU buffer");
    if (!gpu.find(line.text) || line.text.starts_with("dealloc")) return false;
    (in_preamble_ ? stated_.gpudirect : next_gpudirect_) = true;
    return true;
  }

  // Settings under which writes are no plain stream on one port. Assumed: eight outstanding writes fill a
  // link.
  void markUnusual(const Line& line) {
    static const Pattern both_ports(R"(\bDual-port\s*:\s*ON)");
    static const Pattern connection(R"(\bConnection type\s*:\s*(UD|RawEth|SRD)\b)");
    static const Pattern depth(R"(\bTX depth\s*:\s*([1-7])\b)");
    if (both_ports.find(line.text)) stated_.markSuspect("it ran on two ports at once (-O)");
    if (const Match type = connection.find(line.text))
      stated_.markSuspect("its connection was " + type[1] + " (-c)");
    if (const Match few = depth.find(line.text); few && streams_)
      stated_.markSuspect("at most " + few[1] + " operations were outstanding (-t)");
  }

  bool readTitle(const Line& line) {
    static const Pattern title(
        R"(^\W*(?:RDMA_)?(Write|Read|Send|Atomic)\b[\w ]*?(Bidirectional )?(?:Post List )?(BW|Latency) Test\W*$)",
        "Test");
    const Match match = title.find(line.text);
    if (!match) return false;
    stated_ = {};
    stated_.gpudirect = std::exchange(next_gpudirect_, std::nullopt);
    streams_ = input::equalIgnoringCase(match[3], "BW");
    verb_ = (match[2].empty() ? "" : "duplex_") + input::lowered(match[1]);
    in_preamble_ = true;
    column_ = 0;
    return true;
  }

  bool readSettings(const Line& line) {
    static const Pattern setting(R"(\w\s*:\s*\S)");
    static const Pattern known(R"(^\W*(?:Dual-port|Number of qps|Mtu|Link type)\s+:)", " :");
    static const Pattern mtu(R"(\bMtu\s*:\s*(\d{3,4})\b)");
    static const Pattern link(R"(\bLink type\s*:\s*(\w+))");
    static const Pattern qps(R"(\bNumber of qps\s*:\s*(\d{1,4})\b)");
    static const Pattern device(R"(\bDevice\s*:\s*([\w.-]+))");
    // A table may be pasted with its settings and without its title.
    if (!in_preamble_ && !(verb_.empty() && column_ == 0 && known.find(line.text))) return false;
    markUnusual(line);
    if (const Match match = mtu.find(line.text)) stated_.mtu = match.integer(1);
    if (const Match match = qps.find(line.text)) stated_.queue_pairs = match.integer(1);
    if (const Match match = device.find(line.text)) stated_.nics = {match[1]};
    if (const Match match = link.find(line.text))
      stated_.fabric = input::equalIgnoringCase(match[1], "IB") ? "infiniband" : "roce";
    return static_cast<bool>(setting.find(line.text));
  }

  bool readHeader(const Line& line) {
    static const Pattern header(R"(^\W*bytes\W+iterations\b)", "iterations");
    static const Pattern bandwidth(R"(BW average\[(Gb|MB|MiB)/sec\])");
    static const Pattern latency(R"((t_typical)|t_avg)");
    if (!header.find(line.text)) return false;
    const Match unit = bandwidth.find(line.text), times = latency.find(line.text);
    if (!unit && !times)
      source_.refuse(line, "expected perftest's column BW average[Gb/sec], [MB/sec] or t_typical");
    // perftest's MB is 2^20 bytes. A latency test of a fixed duration prints only the mean.
    bytes_per_us_ = !unit ? 0 : input::equalIgnoringCase(unit[1], "Gb") ? 125 : 1.048576;
    column_ = unit ? 3 : times[1].empty() ? 2 : 4;
    if (verb_.empty()) stated_.inferred["collective"] = "the title is missing";
    stated_.collective = (verb_.empty() ? "write" : verb_) + (unit ? "_bw" : "_lat");
    in_preamble_ = has_rows_ = false;
    return true;
  }

  bool readRow(const Line& line) {
    if (column_ == 0) return false;
    const std::vector<std::string> cells = cellsOf(line.text);
    const auto is_number = [](const std::string& cell) { return numberOf(cell).has_value(); };
    if (cells.size() <= column_ + (bytes_per_us_ > 0 ? 1 : 0) || !std::ranges::all_of(cells, is_number))
      return false;
    const auto bytes = input::digitsValue(cells[0]);
    if (!bytes || !input::digitsValue(cells[1])) return false;
    if (!has_rows_) into_.sweeps.push_back(stated_);
    if (!has_rows_ && !stated_.notes.empty())
      into_.notes.push_back(source_.placeOf(line) + ": " + stated_.notes + " It is not used for fits");
    has_rows_ = true;
    Row& row = into_.sweeps.back().rows.emplace_back(Row{*bytes});
    const double value = *numberOf(cells[column_]);
    if (value <= 0) {
      into_.notes.push_back(source_.placeOf(line) + ": the row is kept without a time: its value is zero");
      return true;
    }
    row.time_us = bytes_per_us_ > 0 ? static_cast<double>(*bytes) / (value * bytes_per_us_) : value;
    row.algbw_GBps = static_cast<double>(*bytes) / *row.time_us / 1e3;
    return true;
  }

  Source& source_;
  Imported& into_;
  Sweep stated_;
  std::string verb_;
  bool in_preamble_ = false, has_rows_ = false, streams_ = false;
  std::optional<bool> next_gpudirect_;
  std::size_t column_ = 0;   // of the value; 0 outside a table
  double bytes_per_us_ = 0;  // for a unit of bandwidth; 0 for latency
};

}  // namespace

void readPerftest(Source& source, Imported& into) {
  readEachWriter(source, [&](Source& own, const std::string&) { PerftestReader(own, into).read(); });
}

}  // namespace fabsim::importer
