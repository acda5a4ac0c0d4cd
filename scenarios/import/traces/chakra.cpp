#include <fmt/core.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <queue>

#include "scenarios/format/text.hpp"
#include "scenarios/import/traces/recording.hpp"

// Field numbers and enumerations are those of Chakra's et_def.proto.
namespace fabsim::traces {
namespace {

using protozero::pbf_reader;
constexpr auto kDelimited = protozero::pbf_wire_type::length_delimited;
constexpr auto kVarint = protozero::pbf_wire_type::varint;

struct ChakraNode {
  std::uint64_t id = 0;
  std::vector<std::uint64_t> after;
  Time duration;
  std::int64_t stream = 0;
  bool on_cpu = false;
  std::optional<int> call;
};

std::string textIn(pbf_reader message, unsigned field) {
  return message.next(field, kDelimited) ? message.get_string() : "";
}

// Its value is text, or a number of any of the kinds that are stored plainly.
std::pair<std::string, Data> attributeIn(pbf_reader message) {
  std::pair<std::string, Data> attribute;
  while (message.next()) {
    if (message.tag_and_type() == protozero::tag_and_type(1U, kDelimited)) {
      attribute.first = message.get_string();
    } else if (message.tag_and_type() == protozero::tag_and_type(29U, kDelimited)) {
      attribute.second = message.get_string();
    } else if (message.wire_type() == kVarint) {
      attribute.second =
          message.tag() == 15 || message.tag() == 17 ? message.get_sint64() : message.get_int64();
    } else {
      message.skip();
    }
  }
  return attribute;
}

class ChakraReader {
 public:
  explicit ChakraReader(TraceFile& file) : file_(file), recording_{file.path()} {}

  Recording read() {
    recording_.rank = rankInName(file_.path()).value_or(0);
    try {
      nextMessage();  // the metadata
      while (!file_.atEnd()) addNode(nextMessage());
    } catch (const protozero::exception&) {
      file_.refuse(fmt::format("is a Chakra trace whose node {} is damaged", nodes_.size() + 1));
    }
    std::ranges::stable_sort(nodes_, {}, &ChakraNode::id);
    addOps();
    addFindings();
    return std::move(recording_);
  }

 private:
  enum NodeType : std::uint64_t { Metadata = 1, Send = 5, Receive = 6, Call = 7 };

  std::string nextMessage() {
    std::uint64_t length = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(file_.take(1).front());
      length |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return file_.take(length);
  }

  void addNode(const std::string& bytes) {
    ChakraNode node;
    std::string name, inputs;
    std::uint64_t type = 0;
    std::vector<std::uint64_t> parents;
    Data attributes = Data::object();
    for (pbf_reader message(bytes); message.next();) {
      const unsigned field = message.tag();
      std::vector<std::uint64_t>& list = field == 4 ? parents : node.after;
      if (message.wire_type() == kVarint) {
        const std::uint64_t value = message.get_uint64();
        if (field == 1) node.id = value;
        if (field == 3) type = value;
        if (field == 4 || field == 5) list.push_back(value);
        if (field == 7) node.duration = fromMicroseconds(static_cast<double>(value));
      } else if (message.wire_type() != kDelimited) {
        message.skip();
      } else if (field == 4 || field == 5) {
        for (const std::uint64_t id : message.get_packed_uint64()) list.push_back(id);
      } else {
        const protozero::data_view view = message.get_view();
        if (field == 2) name = view.to_string();
        if (field == 8) inputs = textIn(pbf_reader(view), 1);
        if (field != 10) continue;
        auto [key, value] = attributeIn(pbf_reader(view));
        attributes[key] = std::move(value);
      }
    }
    // Converted traces name each node's caller here, and some have it wrong.
    std::ranges::copy_if(parents, std::back_inserter(node.after),
                         [&](std::uint64_t id) { return id < node.id; });
    node.on_cpu = integerOf(memberOf(attributes, "is_cpu_op")).value_or(0) != 0;
    node.stream = integerOf(memberOf(attributes, "stream"))
                      .value_or(integerOf(memberOf(attributes, "tid")).value_or(0));
    if (name.find("process_group:init") != std::string::npos || type == Metadata) addGroups(inputs);
    if (name.starts_with("ProfilerStep#")) step_ids_.insert(node.id);
    // Converted traces also give the CPU's side of a call this type.
    if (type >= Send && type <= Call && (!node.on_cpu || attributes.contains("comm_size"))) {
      node.on_cpu = false;
      node.call = static_cast<int>(recording_.calls.size());
      recording_.calls.push_back(callOf(type, attributes));
    }
    held_ += 1 + node.after.size() / 8;
    if (held_ > kMostEvents) file_.refuse(fmt::format("has over {} nodes", kMostEvents));
    nodes_.push_back(std::move(node));
  }

  // The text is Python's spelling of a list that holds one string of JSON.
  void addGroups(const std::string& inputs) {
    if (inputs.size() < 4) return;
    const auto shallow = [](int depth, Data::parse_event_t /*event*/, Data& /*value*/) { return depth < 8; };
    const Data config =
        Data::parse(inputs.begin() + 2, inputs.end() - 2, shallow, /*allow_exceptions=*/false);
    if (!config.is_array()) return;
    recording_.addGroups(config);
    for (const Data& group : config) {
      if (memberOf(group, "pg_desc") == "default_pg")
        recording_.world = rankOf(memberOf(group, "group_size"));
    }
  }

  RecordedCall callOf(std::uint64_t type, const Data& attributes) {
    using enum Collective;
    constexpr std::array kCollectives{AllReduce, Reduce,   AllGather,     Gather,        Scatter,
                                      Broadcast, AllToAll, ReduceScatter, ReduceScatter, AllReduce};
    RecordedCall call{.collective = SendRecv, .sends = type == Send};
    const std::int64_t kind = integerOf(memberOf(attributes, "comm_type")).value_or(-1);
    const std::int64_t size = integerOf(memberOf(attributes, "comm_size")).value_or(kind == 9 ? 0 : -1);
    if (type != Call) {
      call.peer = rankOf(memberOf(attributes, call.sends ? "comm_dst" : "comm_src"));
    } else if (kind >= 0 && kind < std::ssize(kCollectives)) {
      call.collective = kCollectives.at(kind);
    } else {
      call.gap = "has no comm_type that fabsim knows";
    }
    if (size < 0 || size > (1LL << 44)) call.gap = "has no usable comm_size";
    call.in = Bytes(call.gap == nullptr ? size : 0);
    call.type = size % 4 == 0 ? DataType::Float : DataType::Uint8;
    const Data& group = memberOf(attributes, "pg_name");
    call.group = recording_.groupNamed(group.is_number() ? group.dump() : textOf(group));
    return call;
  }

  // Nodes run in the order of their ids, as far as their dependencies allow. Converters drop some nodes that
  // others still name.
  std::vector<int> orderNodes(std::vector<std::vector<int>>& earlier) const {
    std::vector<std::vector<int>> later(nodes_.size());
    std::vector<std::size_t> waiting(nodes_.size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      for (const std::uint64_t id : nodes_[i].after) {
        const auto other =
            static_cast<int>(std::ranges::lower_bound(nodes_, id, {}, &ChakraNode::id) - nodes_.begin());
        if (other == i || other == std::ssize(nodes_) || nodes_[other].id != id) continue;
        earlier[i].push_back(other);
        later[other].push_back(i);
      }
      waiting[i] = earlier[i].size();
      if (waiting[i] == 0) ready.push(i);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.top());
      ready.pop();
      for (const int next : later[order.back()]) {
        if (--waiting[next] == 0) ready.push(next);
      }
    }
    if (order.size() < nodes_.size()) file_.refuse("has nodes that depend on one another in a circle");
    return order;
  }

  void addOps() {
    std::vector<std::vector<int>> earlier(nodes_.size());
    std::vector<int> op_of(nodes_.size());
    std::vector<double> ends;  // by op, with calls as long as recorded
    std::map<int, double> reached;
    // Generated traces name no streams. Their calls then have one for each group, or peer and direction.
    Numbering<std::tuple<std::int64_t, int, bool, std::optional<int>>> streams;
    recording_.steps.emplace_back();
    for (const int index : orderNodes(earlier)) {
      const ChakraNode& node = nodes_[index];
      Op op{.first_call = node.call.value_or(0), .calls = node.call ? 1 : 0};
      if (node.call && node.stream == 0) {
        const RecordedCall& call = recording_.calls[*node.call];
        op.stream = 1 + streams({0, call.group, call.sends, call.peer});
      } else if (!node.on_cpu) {
        op.stream = 1 + streams({node.stream, -1, false, std::nullopt});
      }
      double start = reached[op.stream];
      for (const int other : earlier[index]) {
        op.after.push_back(op_of[other]);
        start = std::max(start, ends[op_of[other]]);
      }
      // The CPU's recorded time includes its wait for the GPU.
      const double own =
          std::max(toMicroseconds(node.duration) - (node.on_cpu ? start - reached[op.stream] : 0), 0.0);
      if (!node.call) op.duration = fromMicroseconds(own);
      op_of[index] = static_cast<int>(ends.size());
      if (step_ids_.size() > 1 && step_ids_.contains(node.id))
        recording_.steps.push_back({std::ssize(recording_.steps), op_of[index]});
      ends.push_back(reached[op.stream] = start + own);
      recording_.steps.back().end = op_of[index] + 1;
      recording_.steps.back().length += own;
      recording_.ops.push_back(std::move(op));
    }
  }

  void addFindings() {
    const std::vector<Op>& ops = recording_.ops;
    const auto waits_for_a_call = [&](const Op& op) {
      return op.calls == 0 && std::ranges::any_of(op.after, [&](int other) { return ops[other].calls > 0; });
    };
    if (std::ranges::all_of(ops, [](const Op& op) { return op.duration == Time(); })) {
      recording_.findings.push_back(
          {"trace-no-compute", Severity::Warning, "",
           "No node of the Chakra trace computes for a stated time, so the step is only its calls.",
           "Give computing nodes a duration_micros."});
    } else if (std::ranges::none_of(ops, waits_for_a_call)) {
      recording_.findings.push_back({"trace-no-waits", Severity::Warning, "",
                                     "No computing in the Chakra trace depends on a call, so calls that "
                                     "block in the real job overlap here.",
                                     "Give the PyTorch profiler's own trace instead."});
    }
  }

  TraceFile& file_;
  Recording recording_;
  std::vector<ChakraNode> nodes_;
  std::set<std::uint64_t> step_ids_;
  std::size_t held_ = 0;
};

}  // namespace

// It starts with the length of a GlobalMetadata, which has a version and attributes, and then that of a node.
bool isChakra(std::string_view head) {
  try {
    const char *at = head.data(), *end = at + head.size();
    const std::uint64_t length = protozero::decode_varint(&at, end);
    if (length >= static_cast<std::uint64_t>(end - at)) return false;
    for (pbf_reader metadata(at, length); metadata.next(); metadata.skip()) {
      if (metadata.tag() > 2 || metadata.wire_type() != kDelimited) return false;
    }
    at += length;
    return protozero::decode_varint(&at, end) > 0 && at < end && (*at == 0x08 || *at == 0x12 || *at == 0x18);
  } catch (const protozero::exception&) {
    return false;
  }
}

Recording readChakra(TraceFile& file) { return ChakraReader(file).read(); }

}  // namespace fabsim::traces
