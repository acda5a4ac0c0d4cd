fabsim_sources(sources .)
fabsim_test(sim_tests SOURCES ${sources} LIBRARIES fabsim_sim)
