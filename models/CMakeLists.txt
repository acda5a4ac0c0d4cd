add_subdirectory(nccl)

add_library(fabsim_models
  host/flow_sender.cpp
  host/host_device.cpp
  host/kernels.cpp
  host/proxies.cpp
  link/fec.cpp
  link/port.cpp
  nic/dcqcn.cpp
  nic/mlx5_buffers.cpp
  nic/nic_device.cpp
  nic/nic_receiving.cpp
  nic/nic_sending.cpp
  nic/requester.cpp
  nic/responder.cpp
  nic/roce.cpp
  run/cluster.cpp
  run/collective_workload.cpp
  run/deadlock.cpp
  run/failure.cpp
  run/flows_workload.cpp
  run/invariants.cpp
  run/network.cpp
  run/observe.cpp
  run/partitions.cpp
  run/period.cpp
  run/run.cpp
  switch/shared_buffer.cpp
  switch/switch_device.cpp
  topology/routes.cpp
  topology/topology.cpp)
fabsim_expose(fabsim_models models)
target_link_libraries(fabsim_models PUBLIC fabsim_sim fabsim_scenarios fabsim_nccl Boost::headers PRIVATE fmt::fmt)
