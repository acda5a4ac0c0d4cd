#include "scenarios/training/stage_writer.hpp"

#include <algorithm>

#include "scenarios/training/data_parallel.hpp"
#include "scenarios/training/layers.hpp"

namespace fabsim::training {
namespace {

class StageWriter {
 public:
  StageWriter(const Stage& stage, double expert_load)
      : stage_(stage),
        layout_(stage.layout),
        job_(layout_.job()),
        writer_(stage.writer),
        layers_(stage, expert_load),
        data_(dataParallelOf(stage)) {}

  void write() {
    writer_.label(StepPhase::Forward, 0);
    for (const auto& each : data_) each->beginStep();
    writePasses();
    writer_.label(StepPhase::Backward);
    for (const auto& each : data_) each->finishGradients();
    writer_.label(StepPhase::Optimizer);
    sumSharedGradients();
    writeOptimizer();
  }

 private:
  void labelAs(const Pass& pass) {
    writer_.label(pass.forward ? StepPhase::Forward : StepPhase::Backward, pass.microbatch);
  }

  // Launches the send of a pass's result, or the receive of its input.
  int transfer(const Pass& pass, bool sends) {
    const int stages = job_.parallel.pipeline;
    const int slice = pass.chunk * stages + stage_.index + (pass.forward == sends ? 1 : -1);
    if (slice < 0 || slice == stages * job_.parallel.chunks) return kAbsent;
    const int peer = slice % stages;
    const bool upward = sends == (stage_.index < peer);
    StepCall call = callOf(Collective::SendRecv, layout_.outerTokens() * job_.model.hidden);
    call.sends = {upward ? std::pair(0, 1) : std::pair(1, 0)};
    labelAs(pass);
    return writer_.start(
        stage_.communicators.between(TrafficKind::Pipeline, stage_.index, peer, layout_.stageRanks(),
                                     (upward ? 2 : 0) + (pass.forward ? 1 : 0)),
        call);
  }

  void writePass(const Pass& pass) {
    labelAs(pass);
    const Chunk& chunk = stage_.chunks[pass.chunk];
    const int parts = static_cast<int>(chunk.size());
    for (int i = 0; i < parts; ++i) {
      const int part = pass.forward ? i : parts - 1 - i;
      for (const auto& each : data_) each->before(pass, part);
      if (pass.forward) {
        layers_.forward(chunk[part]);
      } else {
        layers_.backward(chunk[part]);
        for (const auto& each : data_) each->afterBackward(pass, part);
      }
    }
  }

  // 1F1B sends a result and receives the next input together, and waits for both. The interleaved schedule
  // waits for no send, and receives for one direction while it computes the other.
  void writePasses() {
    const bool overlaps = job_.parallel.chunks > 1;
    const std::vector<Pass> passes = layout_.scheduleOf(stage_.index);
    int sent = kAbsent, ahead = kAbsent;
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const int input = ahead != kAbsent ? ahead : transfer(passes[i], false);
      const bool turns = i + 1 < passes.size() && passes[i + 1].forward != passes[i].forward;
      ahead = overlaps && turns ? transfer(passes[i + 1], false) : kAbsent;
      if (!overlaps) writer_.wait(sent);
      writer_.wait(input);
      writePass(passes[i]);
      sent = transfer(passes[i], true);
    }
    if (!overlaps) writer_.wait(sent);
  }

  // Of the weights that several ranks of one copy of the model hold.
  void sumSharedGradients() {
    const int tensor = job_.parallel.tensor, last = job_.parallel.pipeline - 1;
    if (job_.sequence_parallel) {
      std::int64_t norms = 0;
      for (const Chunk& chunk : stage_.chunks) norms += 2 * std::ranges::count_if(chunk, isLayer);
      writer_.call(stage_.communicator(TrafficKind::Tensor, tensor, 1),
                   callOf(Collective::AllReduce, norms * job_.model.hidden, 1, job_.gradients));
    }
    if (job_.model.tied && last > 0 && (stage_.index == 0 || stage_.index == last)) {
      writer_.call(stage_.communicators.between(TrafficKind::Data, 0, last, layout_.stageRanks(), 0),
                   callOf(Collective::AllReduce, outputOf(job_.model, tensor).elements(), 1, job_.gradients));
    }
  }

  void writeOptimizer() {
    const double owned = static_cast<double>(weightCount(layout_, stage_.chunks, &PartWeights::dense)) /
                             layout_.denseGroup().shards +
                         static_cast<double>(weightCount(layout_, stage_.chunks, &PartWeights::expert)) /
                             layout_.expertGroup().shards;
    writer_.compute(stage_.roofline.moving(owned * job_.gradientBytes()));
    // The gradient's norm needs every rank's share, unless each has all of it.
    if (layout_.denseGroup().replicas < layout_.gpus() || job_.parallel.expert > 1) {
      writer_.call(stage_.communicators.of({TrafficKind::Data, layout_.gpus(), 1, 0, layout_.gpus()}),
                   callOf(Collective::AllReduce, 1, 1, DataType::Float));
    }
    // A gradient is clipped, read and cleared. Adam's state is read and written, and so is the bf16 weight.
    writer_.compute(stage_.roofline.moving(owned * (4 * job_.gradientBytes() + 2 * 12 + 2)));
  }

  const Stage& stage_;
  const Layout& layout_;
  const Training& job_;
  RoleWriter& writer_;
  LayerWriter layers_;
  std::vector<std::unique_ptr<DataParallel>> data_;
};

}  // namespace

void writeStage(const Stage& stage, double expert_load) { StageWriter(stage, expert_load).write(); }

}  // namespace fabsim::training
