find_package(benchmark REQUIRED)
add_executable(fabsim_bench bench.cpp)
target_link_libraries(fabsim_bench PRIVATE fabsim_test_support benchmark::benchmark nlohmann_json::nlohmann_json)
add_dependencies(fabsim_bench fabsim)

add_executable(fabsim_agreement agreement.cpp random_scenario.cpp)
fabsim_expose(fabsim_agreement tests/bench)
target_compile_definitions(fabsim_agreement PRIVATE FABSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fabsim_agreement PRIVATE fabsim_test_support)
