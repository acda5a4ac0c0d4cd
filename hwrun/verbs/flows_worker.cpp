#include <fmt/core.h>

#include <algorithm>

#include "hwrun/protocol.hpp"
#include "hwrun/system/process.hpp"
#include "hwrun/verbs/device.hpp"
#include "scenarios/measurements/measurement.hpp"

namespace fabsim::hwrun {
namespace {

// A flow is cut into writes, so that it needs little memory and can be paced or stopped.
std::int64_t writeSizeOf(const Flow& flow) {
  constexpr std::int64_t kUnpaced = 1 << 20;
  constexpr std::int64_t kPacket = 4096;
  constexpr std::int64_t kWritesIfPaced = 256;
  if (!flow.rate) return kUnpaced;
  return kPacket * std::clamp<std::int64_t>(flow.size.count() / flow.qps / kWritesIfPaced / kPacket, 1, 16);
}

struct QueuePairState {
  ibv_qp* queue_pair = nullptr;
  std::size_t end = 0;
  std::int64_t share = 0, posted = 0;  // bytes, of the present round
  int outstanding = 0;
  Pacer pacer{};
};

struct End : FlowEnd {
  Device* device = nullptr;
  const ibv_mr* memory = nullptr;
  Address peer{};
  std::size_t first_lane = 0;

  bool running = false;
  int unfinished_lanes = 0;
  double round_start_us = 0;
  double last_us = 0;  // what the last round took
};

class FlowsWorker {
 public:
  explicit FlowsWorker(const GpuAllocator& allocate) : allocate_(allocate) {}

  std::optional<std::string> handle(Step step, std::string_view request, const Channel& channel) {
    if (step == Step::Open) return encode(open(decode<FlowsPart>(request)));
    if (step == Step::Join) join(decode<std::vector<Address>>(request));
    if (step == Step::Arm) touchEveryLane();
    if (step == Step::Go) return go(channel);
    if (step == Step::Stop) return encode(std::int64_t{0});
    if (step == Step::Drain) return encode(drain());
    if (step == Step::Check) return encode(wrongBuffers());
    if (step == Step::Sweep) return sweep(decode<Sweep>(request));
    return "";
  }

 private:
  std::vector<Address> open(const FlowsPart& part) {
    background_ = part.background;
    std::map<std::string, int> sending;
    for (const FlowEnd& end : part.ends) sending[end.nic] += end.sends ? end.flow.qps : 0;
    for (const auto& [nic, queue_pairs] : sending) devices_.try_emplace(nic, nic, queue_pairs);
    std::vector<Address> addresses;
    for (const FlowEnd& given : part.ends) {
      End& end = ends_.emplace_back(End{given});
      end.device = &devices_.at(end.nic);
      end.memory = &end.device->memory(end.flow.gpu, allocate_);
      end.first_lane = lanes_.size();
      Address& address = addresses.emplace_back();
      address.port = end.device->port(end.flow.transport);
      address.memory = reinterpret_cast<std::uintptr_t>(end.memory->addr) + kLongestWrite;
      address.key = end.memory->rkey;
      for (int i = 0; i < end.flow.qps; ++i) {
        lanes_.push_back({&end.device->addQueuePair(end.sends), ends_.size() - 1});
        address.queue_pairs.push_back(lanes_.back().queue_pair->qp_num);
      }
    }
    return addresses;
  }

  void join(const std::vector<Address>& peers) {
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      End& end = ends_[i];
      end.peer = peers.at(i);
      for (int k = 0; k < end.flow.qps; ++k)
        end.device->connect(*lanes_[end.first_lane + k].queue_pair, end.flow, end.peer.port,
                            end.peer.queue_pairs.at(k));
    }
  }

  void post(std::size_t index, std::int64_t bytes) {
    QueuePairState& lane = lanes_[index];
    const End& end = ends_[lane.end];
    ibv_sge source{reinterpret_cast<std::uintptr_t>(end.memory->addr), static_cast<std::uint32_t>(bytes),
                   end.memory->lkey};
    ibv_send_wr write{};
    write.wr_id = index;
    write.sg_list = &source;
    write.num_sge = bytes > 0 ? 1 : 0;  // an entry of length 0 would mean 2 GiB
    write.opcode = IBV_WR_RDMA_WRITE;
    write.wr.rdma.remote_addr = end.peer.memory;
    write.wr.rdma.rkey = end.peer.key;
    ibv_send_wr* refused = nullptr;
    if (const int error = ibv_post_send(lane.queue_pair, &write, &refused))
      throw Failure(fmt::format("{}: cannot post a write: {}", end.label, describeError(error)));
    lane.posted += bytes;
    ++lane.outstanding;
    ++outstanding_;
  }

  void complete(const ibv_wc& completion) {
    QueuePairState& lane = lanes_.at(completion.wr_id);
    End& end = ends_[lane.end];
    if (completion.status != IBV_WC_SUCCESS) {
      throw Failure(fmt::format("{}: a write failed: {} (status {}, vendor's code {})", end.label,
                                ibv_wc_status_str(completion.status), static_cast<int>(completion.status),
                                completion.vendor_err));
    }
    --outstanding_;
    if (--lane.outstanding > 0 || !end.running || lane.posted < lane.share || --end.unfinished_lanes > 0)
      return;
    const double now = nowUs();
    end.running = false;
    end.last_us = now - end.round_start_us;
    ++progress_.finished;
    progress_.total_us += end.last_us;
    // A round that outlasts its period delays the next.
    end.round_start_us =
        end.flow.every ? std::max(now, end.round_start_us + toMicroseconds(*end.flow.every)) : INFINITY;
  }

  void reap() {
    constexpr unsigned kPollsBetweenEvents = 1 << 14;
    const bool looks_for_events = ++polls_ % kPollsBetweenEvents == 0;
    for (const auto& [name, device] : devices_) {
      const int count = device.poll(completions_.data(), static_cast<int>(completions_.size()));
      for (int i = 0; i < count; ++i) complete(completions_[i]);
      if (looks_for_events) device.checkEvents();
    }
  }

  Progress drain() {
    for (End& end : ends_) end.running = false;  // what ends now, without its rivals, is not counted
    while (outstanding_ > 0) reap();
    return progress_;
  }

  // The first packet of a connection pays for cold caches, and finds out whether there is a path at all.
  void touchEveryLane() {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      if (ends_[lanes_[lane].end].sends) post(lane, 1);
    }
    drain();
  }

  void startRound(End& end) {
    const std::int64_t bytes = end.flow.size.count();
    const double bytes_per_us =
        end.flow.rate ? toGigabytesPerSecond(*end.flow.rate) * 1e3 / end.flow.qps : INFINITY;
    end.running = true;
    end.unfinished_lanes = static_cast<int>(std::clamp<std::int64_t>(bytes, 1, end.flow.qps));
    for (int i = 0; i < end.flow.qps; ++i) {
      lanes_[end.first_lane + i].share = bytes / end.flow.qps + (i < bytes % end.flow.qps ? 1 : 0);
      lanes_[end.first_lane + i].posted = 0;
      lanes_[end.first_lane + i].pacer = {end.round_start_us, bytes_per_us};
    }
    if (bytes == 0) post(end.first_lane, 0);
  }

  // One write a lane at a time, so that none starts far ahead of the others.
  void advance(End& end, double now) {
    if (!end.sends || now < end.round_start_us) return;
    if (!end.running) startRound(end);
    for (std::size_t index = end.first_lane; index < end.first_lane + end.flow.qps; ++index) {
      QueuePairState& lane = lanes_[index];
      const std::int64_t bytes = std::min(writeSizeOf(end.flow), lane.share - lane.posted);
      if (bytes > 0 &&
          lane.pacer.admits(now, static_cast<double>(lane.posted + bytes), lane.outstanding < kQueueDepth))
        post(index, bytes);
    }
  }

  std::optional<std::string> go(const Channel& channel) {
    const double start = nowUs();
    progress_ = {};
    std::int64_t senders = 0;
    for (End& end : ends_) {
      end.round_start_us = start + toMicroseconds(end.flow.start);
      senders += end.sends ? 1 : 0;
    }
    while (senders > 0 && (background_ ? !channel.ready() : progress_.finished < senders)) {
      const double now = nowUs();
      for (End& end : ends_) advance(end, now);
      reap();
    }
    if (background_) return std::nullopt;
    std::vector<double> times;
    for (const End& end : ends_) {
      if (end.sends) times.push_back(end.last_us);
    }
    return encode(times);
  }

  std::int64_t wrongBuffers() const {
    std::map<const Device*, std::int64_t> longest;
    for (const End& end : ends_) {
      end.device->checkEvents();
      if (end.sends || end.flow.gpu) continue;
      const std::int64_t bytes = std::min(writeSizeOf(end.flow), end.flow.size.count() / end.flow.qps);
      longest[end.device] = std::max(longest[end.device], bytes);
    }
    return std::ranges::count_if(longest,
                                 [](const auto& entry) { return !entry.first->received(entry.second); });
  }

  std::string sweep(const Sweep& wanted) {
    const End& end = ends_.front();
    if (!end.sends) return "";
    std::vector<double> latencies;
    for (int i = -1; i < wanted.iterations; ++i) {
      const double start = nowUs();
      post(end.first_lane, wanted.bytes);
      while (outstanding_ > 0) reap();
      if (i >= 0) latencies.push_back(nowUs() - start);  // the first warms up
    }
    const double start = nowUs();
    for (int i = 0; i < wanted.iterations; ++i) {
      const std::size_t lane = end.first_lane + i % end.flow.qps;
      while (lanes_[lane].outstanding == kQueueDepth) reap();
      post(lane, wanted.bytes);
    }
    drain();
    const double gbps = 8 * static_cast<double>(wanted.bytes * wanted.iterations) / (nowUs() - start) / 1e3;
    std::ranges::sort(latencies);
    return encode(measured::Writes{wanted.bytes, latencies[latencies.size() / 2], latencies.front(),
                                   latencies[latencies.size() * 99 / 100], gbps});
  }

  const GpuAllocator& allocate_;
  bool background_ = false;
  std::map<std::string, Device> devices_;
  std::vector<End> ends_;
  std::vector<QueuePairState> lanes_;
  std::array<ibv_wc, 32> completions_{};
  std::int64_t outstanding_ = 0;
  unsigned polls_ = 0;
  Progress progress_;
};

}  // namespace

int serveFlows(const GpuAllocator& allocate) {
  FlowsWorker worker(allocate);
  return serve(std::bind_front(&FlowsWorker::handle, &worker));
}

}  // namespace fabsim::hwrun
