fabsim_sources(sources .)
fabsim_test(scenarios_tests SOURCES ${sources} LIBRARIES fabsim_scenarios)
