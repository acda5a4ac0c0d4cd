// ibv_devinfo, ibstat, ibstatus, rdma link, ibdev2netdev and show_gids.
#include <fmt/core.h>

#include "scenarios/format/text.hpp"
#include "scenarios/import/hosts/listings.hpp"
#include "scenarios/import/pattern.hpp"

namespace fabsim::importer {
namespace {

// Tools print the signalling rate of the generations before EDR, and the data rate since.
double withoutLineCode(double gbps) {
  if (gbps == 10 || gbps == 20 || gbps == 40) return gbps * 8 / 10;
  return gbps == 56 ? *dataGbps(4, "FDR") : gbps;
}

// ibv_devinfo, ibstat and ibstatus: a device, its ports, and a `name: value` on each line.
class RecordReader {
 public:
  RecordReader(Source& source, Listings& listings) : source_(source), listings_(listings) {}

  void read() {
    static const Pattern device(R"(^(?:hca_id:\s*([\w.-]+)|CA '([\w.-]+)')$)");
    static const Pattern status(R"(^Infiniband device '([\w.-]+)' port (\d{1,3}) status:?$)", "status");
    static const Pattern port(R"(^port(?::\s*|\s+)(\d{1,3}):?$)");
    static const Pattern field(R"(^([a-z][\w \[\]]*?)\s*:\s*(.*)$)");
    static const Pattern other_tool(R"(^[^#].*[a-z]{2})");
    for (Line& line : source_.lines) {
      if (line.read) continue;
      if (const Match name = device.find(line.text)) {
        closePort();
        device_ = name[1] + name[2];
        listings_.claim(fmt::format("{} in {}", device_, name[1].empty() ? "ibstat" : "ibv_devinfo"), source_,
                        line);
        listings_.ports[device_];
      } else if (const Match head = status.find(line.text)) {
        closePort();
        device_ = head[1];
        listings_.claim(fmt::format("{} port {} in ibstatus", device_, head[2]), source_, line);
        port_ = &listings_.ports[device_][head.integer(2)];
      } else if (device_.empty()) {
        continue;
      } else if (const Match number = port.find(line.text)) {
        closePort();
        port_ = &listings_.ports[device_][number.integer(1)];
      } else if (const Match pair = field.find(line.text)) {
        if (port_ != nullptr && !readField(input::lowered(pair[1]), pair[2])) continue;
      } else {
        // What follows is another tool's, which may have a `state` or a `rate` too.
        if (port_ != nullptr && other_tool.find(line.text)) {
          closePort();
          device_.clear();
        }
        continue;
      }
      line.read = true;
    }
    closePort();
  }

 private:
  // False for a field that matters and cannot be understood.
  bool readField(const std::string& name, const std::string& value) {
    static const Pattern leading_number(R"(^\d{1,4}(?:\.\d+)?(?=$|\s|X))");
    const Match number = leading_number.find(value);
    const std::string word = input::uppered(value);
    if (name == "state") {
      static const Pattern active(R"(^(?:\d:\s*|PORT_)?ACTIVE)");
      port_->state = active.find(value) ? "ACTIVE" : "DOWN";
    } else if (name == "link_layer" || name == "link layer") {
      if (word != "ETHERNET" && word != "INFINIBAND" && word != "IB") return false;
      port_->link_layer = word == "ETHERNET" ? "Ethernet" : "InfiniBand";
    } else if (name == "active_mtu" || name == "rate" || name == "active_width" || name == "active_speed") {
      if (!number) return false;
      if (name == "active_mtu") port_->active_mtu = number.integer(0);
      if (name == "active_width") lanes_ = number.integer(0);
      if (name == "rate") rate_ = *numberOf(number[0]);
      if (name == "active_speed") rate_ = lanes_ * *numberOf(number[0]);
      fdr10_ = fdr10_ || word.find("FDR10") != std::string::npos;
    }
    return true;
  }

  // The link layer comes after the rate.
  void closePort() {
    if (port_ != nullptr && rate_ > 0)
      port_->gbps = port_->link_layer == "InfiniBand" && !fdr10_ ? withoutLineCode(rate_) : rate_;
    port_ = nullptr;
    rate_ = 0;
    lanes_ = 0;
    fdr10_ = false;
  }

  Source& source_;
  Listings& listings_;
  std::string device_;
  inventory::Port* port_ = nullptr;
  double rate_ = 0;
  int lanes_ = 0;
  bool fdr10_ = false;
};

bool readInterface(const Source& source, const Line& line, Listings& listings) {
  static const Pattern plain(R"((?:^|\s)([\w.-]+)\s+port\s+(\d{1,3})\s+==>\s*(\S+)\s+\((up|down)\))", "==>");
  // With -v, the card's description comes between the device and its port.
  static const Pattern verbose(
      R"(^(?:[\da-f:.]{12}\s+)?([\w.-]+)\s+\(.*\sport\s+(\d{1,3})\s+\([^)]*\)\s*==>\s*(\S+)\s+\((up|down)\))",
      "==>");
  const Match match = plain.find(line.text) ? plain.find(line.text) : verbose.find(line.text);
  if (!match) return false;
  listings.claim(fmt::format("{} of {} in ibdev2netdev", match[3], match[1]), source, line);
  inventory::Port& port = listings.ports[match[1]][match.integer(2)];
  port.interface = match[3];
  // An InfiniBand port works with its IP interface down, so this says nothing of it.
  const bool up = input::equalIgnoringCase(match[4], "up");
  if (port.state.empty() && (up || !input::lowered(port.interface).starts_with("ib")))
    port.state = up ? "ACTIVE" : "DOWN";
  return true;
}

bool readLink(const Source& source, const Line& line, Listings& listings) {
  static const Pattern row(
      R"(^link ([\w.-]+)/(\d{1,3}) (subnet_prefix .*)?state (\w+) physical_state \w+(?: netdev (\S+))?)",
      "physical_state");
  const Match match = row.find(line.text);
  if (!match) return false;
  listings.claim(fmt::format("{}/{} in rdma link", match[1], match[2]), source, line);
  inventory::Port& port = listings.ports[match[1]][match.integer(2)];
  port.state = input::equalIgnoringCase(match[4], "ACTIVE") ? "ACTIVE" : "DOWN";
  port.link_layer = match[3].empty() ? "Ethernet" : "InfiniBand";
  if (!match[5].empty()) port.interface = match[5];
  return true;
}

bool readGid(const Source& source, const Line& line, Listings& listings) {
  static const Pattern frame(R"(^(?:DEV PORT INDEX GID\b.*|-+(?: -+){5,}|n_gids_found=\d+)$)");
  static const Pattern row(
      R"(^([\w.-]+) (\d{1,3}) (\d{1,3}) ((?:[\da-f]{4}:){7}[\da-f]{4}) (?:[\d.]+ )?v([12])(?: (\S+))?$)");
  const std::vector<std::string> cells = cellsOf(line.text);
  const std::string text = input::joined({cells.begin(), cells.end()}, " ");
  const Match match = row.find(text);
  if (!match) return static_cast<bool>(frame.find(text));
  listings.claim(fmt::format("GID {} of {} port {} in show_gids", match[3], match[1], match[2]), source,
                 line);
  inventory::Port& port = listings.ports[match[1]][match.integer(2)];
  port.gids.push_back(
      {match.integer(3), input::lowered(match[4]), match[5] == "2" ? "RoCE v2" : "IB/RoCE v1", match[6]});
  if (match[5] == "2") port.link_layer = "Ethernet";
  return true;
}

}  // namespace

void Listings::claim(const std::string& what, const Source& source, const Line& line) {
  const auto [first, is_new] = places.emplace(what, source.placeOf(line));
  if (is_new) return;
  source.refuse(line, fmt::format("{} is listed twice, here and at {}; give one listing, of one host, and "
                                  "describe what differs from it in hosts.overrides",
                                  what, first->second));
}

void readDeviceListings(Source& source, Listings& listings) {
  const auto read = [&](const Line& line) {
    return readInterface(source, line, listings) || readLink(source, line, listings) ||
           readGid(source, line, listings);
  };
  for (Line& line : source.lines) line.read = line.read || read(line);
  // A wrapped row is two lines that mean nothing alone.
  static const Pattern start(R"(\w{4}:\w{2,4}[:.]|\sport\s)");
  for (std::size_t i = 0; i + 1 < source.lines.size(); ++i) {
    Line &first = source.lines[i], &second = source.lines[i + 1];
    if (first.read || second.read || !start.find(first.text)) continue;
    first.read = second.read = read({first.number, first.text + " " + second.text, ""}) ||
                               read({first.number, first.text + second.text, ""});
  }
  RecordReader(source, listings).read();
}

}  // namespace fabsim::importer
