add_subdirectory(nccl)

fabsim_sources(sources host link nic run switch topology)
add_library(fabsim_models ${sources})
fabsim_expose(fabsim_models models)
target_link_libraries(fabsim_models PUBLIC fabsim_sim fabsim_scenarios fabsim_nccl Boost::headers PRIVATE fmt::fmt)
