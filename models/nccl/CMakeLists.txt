fabsim_sources(sources .)
add_library(fabsim_nccl ${sources})
fabsim_expose(fabsim_nccl models/nccl)
target_link_libraries(fabsim_nccl PUBLIC fabsim_scenarios Boost::headers)
