fabsim_sources(sources .)
fabsim_test(calibration_tests SOURCES ${sources}
  LIBRARIES fabsim_calibration fabsim_test_support nlohmann_json::nlohmann_json)
add_dependencies(calibration_tests fabsim)
