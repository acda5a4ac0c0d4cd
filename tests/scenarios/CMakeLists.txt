fabsim_test(scenarios_tests
  SOURCES fabric_test.cpp format_test.cpp hosts_test.cpp jobs_test.cpp resolve_test.cpp
          infiniband_test.cpp transport_test.cpp followed_test.cpp headroom_test.cpp
  LIBRARIES fabsim_scenarios)
