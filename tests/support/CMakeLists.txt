add_library(fabsim_test_support comparison.cpp random_scenario.cpp shell.cpp simulate.cpp)
fabsim_expose(fabsim_test_support tests/support)
target_compile_definitions(fabsim_test_support
  PRIVATE FABSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FABSIM_BINARY_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(fabsim_test_support PUBLIC fabsim_models fmt::fmt)
