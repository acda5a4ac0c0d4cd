add_subdirectory(nccl)

# Each folder may include only those before it.
set(folders topology link switch transport nic nccl host cluster workload observe simulation shortcuts run evaluate)
set(own ${folders})
list(REMOVE_ITEM own nccl)
fabsim_sources(sources ${own} shortcuts/step)
add_library(fabsim_models ${sources})
fabsim_expose(fabsim_models models)
fabsim_order_folders(fabsim_models ${folders})
target_link_libraries(fabsim_models PUBLIC fabsim_sim fabsim_scenarios fabsim_nccl Boost::headers PRIVATE fmt::fmt)
