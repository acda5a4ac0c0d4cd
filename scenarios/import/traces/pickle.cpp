#include <fmt/core.h>

#include <bit>
#include <deque>
#include <unordered_map>

#include "scenarios/import/traces/plain_data.hpp"

namespace fabsim::traces {
namespace {

// Python's pickletools documents the opcodes. A value may be referred to many times, and before it is full,
// so the whole is read first, and then walked.
class Unpickler {
 public:
  explicit Unpickler(TraceFile& file) : file_(file) {}

  void read(DataBuilder& builder) {
    for (std::uint64_t opcode = number(1); opcode != '.'; opcode = number(1)) {
      spend(1);
      if (!readScalar(opcode) && !readContainer(opcode) && !readBookkeeping(opcode)) {
        file_.refuse(
            fmt::format("is a pickle with opcode 0x{:02x}, which is not plain data; nothing that imports or "
                        "calls is read",
                        opcode));
      }
    }
    spent_ = 0;
    walk(top(), builder);
  }

 private:
  static constexpr std::int64_t kMostValues = 32'000'000;

  struct Value {
    enum class Kind { Scalar, List, Map };

    Kind kind = Kind::Scalar;
    Data scalar{};
    std::vector<int> items{};  // a map's keys and values alternate
  };

  void spend(std::size_t values) {
    spent_ += static_cast<std::int64_t>(values);
    if (spent_ > kMostValues) file_.refuse(fmt::format("is a pickle of over {} values", kMostValues));
  }

  void require(bool holds) const {
    if (!holds) file_.refuse("is a damaged pickle");
  }

  // Little-endian.
  std::uint64_t number(std::uint64_t bytes) {
    std::uint64_t value = 0;
    int shift = 0;
    for (const char byte : file_.take(bytes)) {
      if (shift < 64) value |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    return value;
  }

  std::int64_t signedNumber(std::uint64_t bytes) {
    const std::uint64_t spare = bytes == 0 || bytes >= 8 ? 0 : 64 - 8 * bytes;
    return static_cast<std::int64_t>(number(bytes) << spare) >> spare;
  }

  bool push(Value value) {
    stack_.push_back(static_cast<int>(values_.size()));
    values_.push_back(std::move(value));
    return true;
  }

  bool pushScalar(Data scalar) {
    spend(textOf(scalar).size() / 16);
    return push({.scalar = std::move(scalar)});
  }

  int top() const {
    require(!stack_.empty());
    return stack_.back();
  }

  std::vector<int> pop(std::size_t count) {
    require(count <= stack_.size());
    std::vector<int> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<int> popMarked() {
    require(!marks_.empty());
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  bool extend(Value::Kind kind, const std::vector<int>& items) {
    Value& container = values_[top()];
    require(container.kind == kind && (kind == Value::Kind::List || items.size() % 2 == 0));
    container.items.insert(container.items.end(), items.begin(), items.end());
    return true;
  }

  bool readScalar(std::uint64_t opcode) {
    switch (opcode) {
      case 'N':
        return pushScalar(nullptr);
      case 0x88:
      case 0x89:
        return pushScalar(opcode == 0x88);
      case 'K':
        return pushScalar(number(1));
      case 'M':
        return pushScalar(number(2));
      case 'J':
        return pushScalar(signedNumber(4));
      case 0x8a:
        return pushScalar(signedNumber(number(1)));
      case 'G':
        return pushScalar(std::bit_cast<double>(__builtin_bswap64(number(8))));
      case 0x8c:
      case 'C':
      case 'U':
        return pushScalar(file_.take(number(1)));
      case 'X':
      case 'B':
      case 'T':
        return pushScalar(file_.take(number(4)));
      default:
        return false;
    }
  }

  // Tuples become lists.
  bool readContainer(std::uint64_t opcode) {
    using enum Value::Kind;
    switch (opcode) {
      case '}':
        return push({Map});
      case ']':
      case ')':
        return push({List});
      case 't':
      case 'l':
        return push({List, {}, popMarked()});
      case 0x85:
      case 0x86:
      case 0x87:
        return push({List, {}, pop(opcode - 0x84)});
      case 'a':
        return extend(List, pop(1));
      case 'e':
        return extend(List, popMarked());
      case 's':
        return extend(Map, pop(2));
      case 'u':
        return extend(Map, popMarked());
      default:
        return false;
    }
  }

  bool readBookkeeping(std::uint64_t opcode) {
    if (opcode == 0x80 || opcode == 0x95) {  // the protocol, and a frame's length
      number(opcode == 0x80 ? 1 : 8);
    } else if (opcode == '(') {
      marks_.push_back(stack_.size());
    } else if (opcode == 'q' || opcode == 'r' || opcode == 0x94) {
      const std::uint64_t index = opcode == 0x94 ? memo_.size() : number(opcode == 'q' ? 1 : 4);
      memo_[index] = top();
    } else if (opcode == 'h' || opcode == 'j') {
      const auto kept = memo_.find(number(opcode == 'h' ? 1 : 4));
      require(kept != memo_.end());
      stack_.push_back(kept->second);
    } else {
      return false;
    }
    return true;
  }

  // The builder refuses deep nesting, and so a value that holds itself.
  void walk(int index, DataBuilder& builder) {
    const Value& value = values_[index];
    spend(1 + textOf(value.scalar).size() / 256);
    if (value.kind == Value::Kind::Scalar) {
      builder.add(value.scalar);
      return;
    }
    const bool map = value.kind == Value::Kind::Map;
    map ? builder.start_object(0) : builder.start_array(0);
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      if (map) {
        const std::string& name = textOf(values_[value.items[i++]].scalar);
        spend(name.size() / 256);
        builder.key(name);
      }
      walk(value.items[i], builder);
    }
    builder.end_object();
  }

  TraceFile& file_;
  std::deque<Value> values_;
  std::vector<int> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, int> memo_;
  std::int64_t spent_ = 0;
};

}  // namespace

Data readPickle(TraceFile& file, const Selection& selection) {
  DataBuilder builder(file, selection);
  Unpickler(file).read(builder);
  return std::move(builder.document());
}

}  // namespace fabsim::traces
