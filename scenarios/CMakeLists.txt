add_library(fabsim_scenarios INTERFACE)
fabsim_expose(fabsim_scenarios scenarios)
target_link_libraries(fabsim_scenarios INTERFACE fabsim_units fmt::fmt)
