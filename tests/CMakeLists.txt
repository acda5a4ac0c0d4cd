find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# fabsim_test(NAME SOURCES ... LIBRARIES ...) builds one test program and registers its tests.
function(fabsim_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE FABSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # The libraries under test carry the optimisation; the test bodies only have to compile quickly.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

add_subdirectory(support)
add_subdirectory(sim)
add_subdirectory(scenarios)
add_subdirectory(models)
add_subdirectory(analysis)
add_subdirectory(cli)
add_subdirectory(hwrun)
add_subdirectory(bench)
