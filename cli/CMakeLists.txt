add_executable(fabsim init.cpp main.cpp output.cpp progress_line.cpp resolve.cpp run.cpp schedule.cpp)
fabsim_expose(fabsim cli)
target_link_libraries(fabsim PRIVATE fabsim_analysis CLI11::CLI11 fmt::fmt)
