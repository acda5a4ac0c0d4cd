fabsim_sources(sources .)
fabsim_test(nccl_tests SOURCES ${sources} LIBRARIES fabsim_nccl nlohmann_json::nlohmann_json rapidcheck)
