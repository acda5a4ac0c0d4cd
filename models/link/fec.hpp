#pragma once

#include <cstdint>

#include "scenarios/scenario.hpp"

namespace fabsim {

// Refuses a mode that no link of this speed has.
void checkFec(FabricType type, Rate speed, Fec mode, const SourceMap& source, const std::string& key);

// What forward error correction leaves of a link's independent bit errors.
class LinkCoding {
 public:
  LinkCoding() = default;

  LinkCoding(FabricType type, Rate speed, Fec mode, double bit_error_rate);

  Time latency() const { return latency_; }
  bool losesFrames() const { return log_survival_ < 0; }
  double frameLoss(std::uint32_t frame_bytes) const;

 private:
  Time latency_;
  double log_survival_ = 0;  // of a codeword
  double data_bits_ = 1;     // in a codeword
  double straddle_ = 0;      // the codeword more that a frame touches, since it starts anywhere in one
};

}  // namespace fabsim
