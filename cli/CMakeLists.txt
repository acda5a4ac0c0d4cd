fabsim_sources(sources .)
add_executable(fabsim ${sources})
fabsim_expose(fabsim cli)
target_compile_options(fabsim PRIVATE -O0)  # it holds no logic, and CLI11 is slow to optimise
target_link_libraries(fabsim PRIVATE fabsim_analysis fabsim_calibration CLI11::CLI11 fmt::fmt)
