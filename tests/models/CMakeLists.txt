add_subdirectory(nccl)

fabsim_sources(sources host link nic run switch topology)
fabsim_test(models_tests SOURCES ${sources} LIBRARIES fabsim_test_support rapidcheck)
