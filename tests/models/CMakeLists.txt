add_subdirectory(nccl)

fabsim_test(models_tests
  SOURCES host/host_test.cpp link/credits_test.cpp link/fec_test.cpp link/port_test.cpp
          nic/dcqcn_test.cpp nic/recovery_test.cpp nic/nic_test.cpp run/knobs_test.cpp run/properties_test.cpp run/published_test.cpp
          run/run_test.cpp
          switch/switch_test.cpp topology/topology_test.cpp
  LIBRARIES fabsim_test_support rapidcheck)
