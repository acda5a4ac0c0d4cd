# One training step of Llama 3 8B on 32 H100s. Most of it is computing, which also hides some of the traffic,
# so a small MTU costs the step far less than it costs all_reduce_perf:
#
#   fabsim run training-dense.yaml --report step.html
#   fabsim compare training-dense.yaml --set hosts.nic.mtu=1500
hosts: {count: 4, gpu: H100}
fabric: {type: roce, speed: 100G}
jobs:
  - training:
      model: llama3-8b
      parallel: {tensor: 2, pipeline: 2}    # so data is 8
      batch: {global: 64, micro: 1}
      sequence: 8192
