fabsim_test(sim_tests SOURCES engine_test.cpp queues_test.cpp units_test.cpp LIBRARIES fabsim_sim)
