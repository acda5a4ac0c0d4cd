#include "models/nic/roce.hpp"

#include <boost/crc.hpp>
#include <boost/endian/buffers.hpp>

namespace fabsim::roce {

std::uint16_t udpSourcePort(std::uint32_t local_qpn, std::uint32_t remote_qpn) {
  std::uint64_t product = std::uint64_t{local_qpn} * remote_qpn;
  product ^= product >> 20;
  product ^= product >> 40;
  const std::uint64_t label = product & 0xFFFFF;
  return static_cast<std::uint16_t>(0xC000 | ((label & 0x3FFF) ^ (label >> 14)));
}

std::uint32_t ipAddress(NicRef nic) { return (10 << 24) + (nic.nic << 16) + nic.host + 1; }

std::uint32_t headerHash(std::uint32_t source_ip, std::uint32_t destination_ip, std::uint16_t source_port) {
  constexpr std::uint8_t kUdp = 17;
  constexpr std::uint16_t kRocePort = 4791;
  struct {
    boost::endian::big_uint32_buf_t source_ip, destination_ip;
    std::uint8_t protocol;
    boost::endian::big_uint16_buf_t source_port, destination_port;
  } fields{};
  fields.source_ip = source_ip;
  fields.destination_ip = destination_ip;
  fields.protocol = kUdp;
  fields.source_port = source_port;
  fields.destination_port = kRocePort;
  boost::crc_32_type crc;
  crc.process_bytes(&fields, sizeof fields);
  return crc.checksum();
}

}  // namespace fabsim::roce
