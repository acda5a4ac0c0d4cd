# One training step of Mixtral 8x7B, with its 8 experts spread over two hosts. Every layer waits for four
# all-to-alls, so the network's speed shows in the step. Keeping each group of experts within a host spares
# the network those, and gives it more gradients to carry:
#
#   fabsim run training-experts.yaml
#   fabsim compare training-experts.yaml --set fabric.speed=400G
#   fabsim compare training-experts.yaml --set jobs.0.training.parallel.expert_tensor=1
hosts: {count: 4, gpu: H200}
fabric: {type: infiniband, speed: 200G}
jobs:
  - training:
      model: mixtral-8x7b
      parallel: {tensor: 2, expert: 8}
      batch: {global: 64, micro: 1}
      sequence: 4096
