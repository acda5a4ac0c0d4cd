# Gangidi et al., SIGCOMM 2024: more queue pairs, taken in turn and hashed by their numbers too, made allreduce up
# to 40% faster. Their racks have two hosts and 16 uplinks of 400G. The job's size and algorithm are assumed.
#   --set jobs.0.env.NCCL_IB_QPS_PER_CONNECTION=16 --set fabric.hash.fields=ip+port+qp
hosts:
  count: 8
  gpu: H100
  nic: {congestion_control: none}
fabric:
  speed: 400G
  topology: {leaves: 4, spines: 16, wiring: block}
jobs:
  - {collective: all_reduce, sizes: [512M], iterations: 2, env: {NCCL_ALGO: Ring, NCCL_PROTO: Simple}}
