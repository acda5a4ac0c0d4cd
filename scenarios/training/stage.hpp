#pragma once

#include "scenarios/training/role_writer.hpp"
#include "scenarios/training/roofline.hpp"

namespace fabsim::training {

// A pipeline stage, and the role of it that is being written.
struct Stage {
  const Layout& layout;
  const Roofline& roofline;
  CommunicatorTable& communicators;
  RoleWriter& writer;
  int index = 0;
  std::vector<Chunk> chunks = layout.chunksOf(index);

  int communicator(TrafficKind kind, int size, int stride) const {
    return communicators.of({kind, size, stride, index * layout.stageRanks(), layout.stageRanks()});
  }
};

// A call on a buffer of so many elements, padded so that `ranks` can share it.
inline StepCall callOf(Collective collective, std::int64_t elements, int ranks = 1,
                       DataType type = DataType::Bfloat16) {
  return {collective, Bytes(divideRoundingUp(elements, ranks) * ranks * (type == DataType::Bfloat16 ? 2 : 4)),
          type};
}

}  // namespace fabsim::training
