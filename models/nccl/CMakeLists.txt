add_library(fabsim_nccl
  algorithm.cpp
  binary_tree.cpp
  candidates.cpp
  channel_search.cpp
  chunking.cpp
  communicator.cpp
  environment.cpp
  generation.cpp
  host_paths.cpp
  operation.cpp
  route_packing.cpp
  schedule.cpp
  tuner.cpp
  variable_names.cpp
  wiring.cpp)
fabsim_expose(fabsim_nccl models/nccl)
target_link_libraries(fabsim_nccl PUBLIC fabsim_scenarios Boost::headers)
