#include "hwrun/gpu/profiler.hpp"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

#include "scenarios/format/text.hpp"

namespace fabsim::hwrun::profiler {
namespace {

// NCCL installs no header for this interface. Below is the part of version 4's binary layout that is needed.
enum Kind : std::uint8_t {
  CollectiveCall = 1 << 1,
  PeerCall = 1 << 2,
  ConnectionWork = 1 << 3,
  Message = 1 << 4
};
constexpr int kHandedToNetwork = 9;  // a message's state, which comes with its size

struct Event {
  struct OfCall {
    std::uint64_t number;
    const char* function;
    std::array<void*, 2> buffers;
    std::size_t count;
    int root;
    const char* type;
    std::uint8_t channels;
    const char* algorithm;
    const char* protocol;
  };
  struct OfPeerCall {
    const char* function;
    void* buffer;
    const char* type;
    std::size_t count;
  };
  struct OfConnection {
    pid_t process;
    std::uint8_t channel;
    int peer;
    std::array<int, 2> unused;
    int sends;
  };

  Kind kind;
  void* parent;
  int rank;
  union {
    OfCall call;
    OfPeerCall peer_call;
    OfConnection connection;
  };
};

struct Connection;

// NCCL gives these back when an event changes state or ends.
struct Handle {
  Connection* connection;
  Kind kind;
};

struct Connection {
  Handle work{this, ConnectionWork};
  Handle message{this, Message};
  std::vector<std::pair<std::int64_t, std::int64_t>> messages;
};

// Global, because with PXN the context that comes with an event belongs to another process.
struct State {
  std::mutex mutex;
  int* wanted_kinds = nullptr;
  Observation call;
  std::map<std::array<int, 3>, Connection> connections;  // by sender, receiver and channel
  int working = 0;
  std::vector<std::uint64_t> communicators;
  std::deque<int> contexts;  // each holds its place in `communicators`
  std::vector<std::vector<Request>> calls;
};

State state;

// "NVLS_TREE" is nvlstree.
std::string spelled(const char* name) {
  std::string text = input::lowered(name != nullptr ? name : "");
  std::erase(text, '_');
  return text;
}

// "ncclBfloat16" has 16 bits. NCCL has no name for uint8.
void noteRequest(const void* context, const auto& call) {
  if (state.calls.empty()) return;
  const char* bits = std::strpbrk(call.type, "123456789");
  const std::int64_t element = bits != nullptr ? std::strtol(bits, nullptr, 10) / 8 : 1;
  state.calls.back().push_back(
      {*static_cast<const int*>(context), call.function, static_cast<std::int64_t>(call.count) * element});
}

int onInit(void** context, int* wanted_kinds, const char* /*name*/, std::uint64_t hash, int /*hosts*/,
           int /*ranks*/, int /*rank*/, void* /*logger*/) {
  const std::lock_guard lock(state.mutex);
  *context = &state.contexts.emplace_back(static_cast<int>(state.communicators.size()));
  state.communicators.push_back(hash);
  *wanted_kinds = 0;
  state.wanted_kinds = wanted_kinds;
  return 0;
}

int onStart(void* context, void** handle, const Event* event) {
  const std::lock_guard lock(state.mutex);
  *handle = nullptr;
  if (event->kind == CollectiveCall) {
    state.call = {
        true, spelled(event->call.algorithm), spelled(event->call.protocol), event->call.channels, {}};
    noteRequest(context, event->call);
  } else if (event->kind == PeerCall) {
    noteRequest(context, event->peer_call);
  } else if (event->kind == ConnectionWork && event->connection.sends != 0) {
    *handle = &state.connections[{event->rank, event->connection.peer, event->connection.channel}].work;
    ++state.working;
  } else if (event->kind == Message && event->parent != nullptr) {
    *handle = &static_cast<Handle*>(event->parent)->connection->message;
  }
  return 0;
}

int onStop(void* handle) {
  const std::lock_guard lock(state.mutex);
  if (handle != nullptr && static_cast<Handle*>(handle)->kind == ConnectionWork) --state.working;
  return 0;
}

int onState(void* handle, int reached, const std::size_t* size) {
  if (handle == nullptr || reached != kHandedToNetwork) return 0;
  const std::lock_guard lock(state.mutex);
  auto& messages = static_cast<Handle*>(handle)->connection->messages;
  const auto bytes = static_cast<std::int64_t>(*size);
  if (messages.empty() || messages.back().first != bytes) messages.emplace_back(bytes, 0);
  ++messages.back().second;
  return 0;
}

int onEnd(void* /*context*/) { return 0; }

void want(int kinds) {
  if (state.wanted_kinds != nullptr) std::atomic_ref(*state.wanted_kinds).store(kinds);
}

}  // namespace

struct Plugin {
  const char* name = "hwrun";
  std::array<void*, 5> callbacks;
};

extern "C" {
Plugin ncclProfiler_v4{.callbacks = {reinterpret_cast<void*>(onInit), reinterpret_cast<void*>(onStart),
                                     reinterpret_cast<void*>(onStop), reinterpret_cast<void*>(onState),
                                     reinterpret_cast<void*>(onEnd)}};
}

void watch(bool messages) { want(messages ? CollectiveCall | ConnectionWork | Message : CollectiveCall); }

void watchNextCall() {
  const std::lock_guard lock(state.mutex);
  state.calls.emplace_back();
  want(CollectiveCall | PeerCall);
}

void stopWatching() { want(0); }

Observation collect() {
  std::unique_lock lock(state.mutex);
  // A kernel can end before its last sends are acknowledged.
  while (state.working > 0) {
    lock.unlock();
    usleep(100);
    lock.lock();
  }
  Observation observation = std::exchange(state.call, {});
  observation.watched = state.wanted_kinds != nullptr;
  observation.communicators = state.communicators;
  observation.calls = std::exchange(state.calls, {});
  for (auto& [ends, connection] : state.connections) {
    for (const auto& [bytes, repeats] : std::exchange(connection.messages, {}))
      observation.bursts.push_back({ends[0], ends[1], ends[2], bytes, repeats});
  }
  return observation;
}

}  // namespace fabsim::hwrun::profiler
