# Without RDMA, one proxy thread copies all of a GPU's data into sockets.
#   --set jobs.0.env.NCCL_SOCKET_NTHREADS=4 --set jobs.0.env.NCCL_NSOCKS_PERTHREAD=4     helpers share that work
#   --set jobs.0.env.NCCL_SOCKET_IFNAME=eth0                                             the management network
# Under RDMA none of the three changes a time: add --set jobs.0.env.NCCL_IB_DISABLE=0.
hosts:
  count: 2
  gpus: 1
  nics: [{name: bond0}, {name: eth0, network: management, speed: 1G}]
fabric: {speed: 100G}
jobs:
  - collective: all_reduce
    sizes: [64M]
    env: {NCCL_IB_DISABLE: 1, NCCL_SOCKET_IFNAME: bond0}
