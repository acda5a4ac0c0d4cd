#include "hwrun/verbs/device.hpp"

#include <fmt/core.h>
#include <netinet/in.h>

#include <algorithm>

#include "scenarios/format/text.hpp"

namespace fabsim::hwrun {
namespace {

ibv_context* openByName(const std::string& name) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(ibv_get_device_list(&count),
                                                                  ibv_free_device_list);
  if (!list || count == 0) throw Failure("there is no RDMA device; is its driver loaded, and ib_uverbs?");
  input::Words names;
  for (int i = 0; i < count; ++i) {
    names.emplace_back(ibv_get_device_name(list.get()[i]));
    if (names.back() == name) return ibv_open_device(list.get()[i]);
  }
  throw Failure(fmt::format("there is no RDMA device {}, only {}; name them under hosts.nics",
                            input::excerpt(name), input::joined(names, ", ")));
}

// Never zero, which is what a target starts as.
char sourceByte(std::int64_t offset) { return static_cast<char>(1 + offset % 127); }

// As NCCL chooses: RoCE v2 before v1, and IPv4 before IPv6 before link-local.
int meritOf(const ibv_gid_entry& entry) {
  in6_addr address{};
  std::memcpy(&address, entry.gid.raw, sizeof address);
  const int reach = IN6_IS_ADDR_V4MAPPED(&address) ? 2 : IN6_IS_ADDR_LINKLOCAL(&address) ? 0 : 1;
  return (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 3 : 0) + reach;
}

}  // namespace

void Device::fail(const std::string& what, int error) const {
  throw Failure(fmt::format("{}: cannot {}: {}{}", name_, what, describeError(error),
                            error == ENOMEM ? "; is `ulimit -l` unlimited?" : ""));
}

Device::Device(const std::string& name, int sending_queue_pairs) : name_(name) {
  context_.reset(openByName(name));
  if (!context_) fail("be opened");
  ibv_device_attr limits{};
  if (const int error = ibv_query_device(context_.get(), &limits)) fail("be queried", error);
  choosePort(limits.phys_port_cnt);
  const int entries = std::max(1, sending_queue_pairs) * kQueueDepth;
  if (entries > limits.max_cqe || kQueueDepth > limits.max_qp_wr) {
    throw Failure(fmt::format("{} can send on {} queue pairs at most, not {}", name_,
                              limits.max_cqe / kQueueDepth, sending_queue_pairs));
  }
  domain_.reset(ibv_alloc_pd(context_.get()));
  if (!domain_) fail("allocate a protection domain");
  completions_.reset(ibv_create_cq(context_.get(), entries, nullptr, nullptr, 0));
  if (!completions_) fail("create a completion queue");
}

void Device::choosePort(int ports) {
  while (port_.state != IBV_PORT_ACTIVE) {
    if (port_number_ == ports) throw Failure(name_ + " has no active port");
    if (const int error = ibv_query_port(context_.get(), ++port_number_, &port_)) fail("query a port", error);
  }
  for (int index = 0; index < port_.gid_tbl_len; ++index) {
    ibv_gid_entry entry{};
    const int error = ibv_query_gid_ex(context_.get(), port_number_, index, &entry, 0);
    if (error == 0) gids_.push_back(entry);
    if (error != 0 && error != ENODATA) fail("read its GID table", error);
  }
  if (gids_.empty()) throw Failure(name_ + " has no GID");
}

ibv_gid_entry Device::gidFor(const Transport& transport) const {
  if (port_.link_layer != IBV_LINK_LAYER_ETHERNET) return gids_.front();
  if (!transport.gid_index) {
    return *std::ranges::max_element(gids_, {}, meritOf);
  }
  for (const ibv_gid_entry& entry : gids_) {
    if (static_cast<int>(entry.gid_index) == *transport.gid_index) return entry;
  }
  throw Failure(fmt::format("{} has no GID {}; `hwrun probe` lists them", name_, *transport.gid_index));
}

Address::Port Device::port(const Transport& transport) const {
  Address::Port port{{}, port_.lid, port_.active_mtu, port_.link_layer == IBV_LINK_LAYER_ETHERNET};
  const ibv_gid_entry entry = gidFor(transport);
  std::memcpy(port.gid.data(), entry.gid.raw, port.gid.size());
  return port;
}

const ibv_mr& Device::memory(std::optional<int> gpu, const GpuAllocator& allocate) {
  constexpr std::size_t kBytes = 2 * kLongestWrite;
  constexpr std::size_t kAlignment = 1 << 16;
  if (const auto known = regions_.find(gpu); known != regions_.end()) return *known->second;
  if (!gpu) {
    host_memory_.reset(static_cast<char*>(std::aligned_alloc(kAlignment, kBytes)));
    if (!host_memory_) fail("allocate its buffers");
    for (std::int64_t i = 0; i < kLongestWrite; ++i) host_memory_.get()[i] = sourceByte(i);
    std::memset(host_memory_.get() + kLongestWrite, 0, kLongestWrite);
  }
  // Relaxed ordering is NCCL's default too, and a device without it ignores the wish.
  ibv_mr* region = ibv_reg_mr(domain_.get(), gpu ? allocate(*gpu, kBytes) : host_memory_.get(), kBytes,
                              IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING);
  if (region == nullptr)
    fail(gpu ? "register GPU memory, which needs nvidia-peermem" : "register 16 MiB of memory");
  return *regions_.emplace(gpu, Owned<ibv_mr>(region, ibv_dereg_mr)).first->second;
}

bool Device::received(std::int64_t bytes) const {
  const char* target = host_memory_.get() + kLongestWrite;
  const std::int64_t written =
      std::max<std::int64_t>(bytes, std::ssize(std::string_view(target, strnlen(target, kLongestWrite))));
  return std::memcmp(host_memory_.get(), target, written) == 0;
}

ibv_qp& Device::addQueuePair(bool sends) {
  ibv_qp_init_attr wanted{};
  wanted.send_cq = wanted.recv_cq = completions_.get();
  wanted.cap.max_send_wr = sends ? kQueueDepth : 1;
  wanted.cap.max_recv_wr = wanted.cap.max_send_sge = wanted.cap.max_recv_sge = 1;
  wanted.qp_type = IBV_QPT_RC;
  wanted.sq_sig_all = 1;
  ibv_qp* queue_pair = ibv_create_qp(domain_.get(), &wanted);
  if (queue_pair == nullptr) fail(fmt::format("create queue pair {}", queue_pairs_.size() + 1));
  queue_pairs_.emplace_back(queue_pair, ibv_destroy_qp);

  ibv_qp_attr state{};
  state.qp_state = IBV_QPS_INIT;
  state.port_num = port_number_;
  state.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
  if (const int error = ibv_modify_qp(queue_pair, &state,
                                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
    fail("initialise a queue pair", error);
  return *queue_pair;
}

void Device::connect(ibv_qp& queue_pair, const Flow& flow, const Address::Port& peer,
                     std::uint32_t peer_number) const {
  const bool ethernet = port_.link_layer == IBV_LINK_LAYER_ETHERNET;
  if (ethernet != peer.ethernet)
    throw Failure(name_ + " and its peer are not both Ethernet, or both InfiniBand");
  ibv_qp_attr state{};
  state.qp_state = IBV_QPS_RTR;
  state.path_mtu = static_cast<ibv_mtu>(std::min<int>(port_.active_mtu, peer.mtu));
  state.dest_qp_num = peer_number;
  state.max_dest_rd_atomic = state.max_rd_atomic = 1;
  state.min_rnr_timer = 12;  // writes never meet a receiver that is not ready
  state.ah_attr.port_num = port_number_;
  state.ah_attr.dlid = peer.lid;
  state.ah_attr.sl = static_cast<std::uint8_t>(flow.transport.service_level);
  if (ethernet || (port_.flags & IBV_QPF_GRH_REQUIRED) != 0) {
    state.ah_attr.is_global = 1;
    std::memcpy(state.ah_attr.grh.dgid.raw, peer.gid.data(), peer.gid.size());
    state.ah_attr.grh.sgid_index = static_cast<std::uint8_t>(gidFor(flow.transport).gid_index);
    state.ah_attr.grh.hop_limit = 255;
    state.ah_attr.grh.traffic_class = static_cast<std::uint8_t>(flow.traffic_class);
  }
  constexpr int kToReceive = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  if (const int error = ibv_modify_qp(&queue_pair, &state, kToReceive))
    fail("find a path to its peer's GID", error);

  state.qp_state = IBV_QPS_RTS;
  state.timeout = static_cast<std::uint8_t>(flow.transport.timeout);
  state.retry_cnt = static_cast<std::uint8_t>(flow.transport.retry_count);
  constexpr int kToSend = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;
  if (const int error = ibv_modify_qp(&queue_pair, &state, kToSend))
    fail("make a queue pair ready to send", error);
}

int Device::poll(ibv_wc* completions, int most) const {
  const int count = ibv_poll_cq(completions_.get(), most, completions);
  if (count < 0) throw Failure(name_ + ": its completion queue has failed");
  return count;
}

void Device::checkEvents() const {
  while (Channel(context_->async_fd).ready()) {
    ibv_async_event event{};
    if (ibv_get_async_event(context_.get(), &event) != 0) fail("read its events");
    ibv_ack_async_event(&event);
    const ibv_event_type type = event.event_type;
    if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_QP_FATAL ||
        type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR ||
        (type == IBV_EVENT_PORT_ERR && event.element.port_num == port_number_)) {
      throw Failure(fmt::format("{} reports: {}", name_, ibv_event_type_str(type)));
    }
  }
}

}  // namespace fabsim::hwrun
