find_package(benchmark REQUIRED)
add_executable(fabsim_bench bench.cpp)
target_link_libraries(fabsim_bench PRIVATE fabsim_test_support benchmark::benchmark nlohmann_json::nlohmann_json)
add_dependencies(fabsim_bench fabsim)
