# Bulk management traffic shares a lane with training. InfiniBand has no PFC, and drops nothing: it isolates by
# service level. A lane of its own gives training half of the link, and a strict one all that it can use:
#   --set jobs.1.flows.0.sl=1
#   --set jobs.1.flows.0.sl=1 --set fabric.switch.scheduling.strict=0
hosts: {count: 5, gpus: 1}
fabric: {type: infiniband, speed: HDR}
jobs:
  - {name: train, collective: all_reduce, hosts: 0-1, sizes: [64M]}
  - name: management
    flows: [{from: 2-4, to: 0, size: 4MiB, every: 100us, sl: 0}]
