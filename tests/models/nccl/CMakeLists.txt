fabsim_test(nccl_tests
  SOURCES
    channels_test.cpp
    cluster.cpp
    environment_test.cpp
    operation_test.cpp
    recordings_test.cpp
    searches_test.cpp
    tuner_test.cpp
    workers_test.cpp
  LIBRARIES fabsim_nccl nlohmann_json::nlohmann_json rapidcheck)
