add_subdirectory(nccl)
