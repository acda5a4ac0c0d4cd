add_library(fabsim_units INTERFACE)
fabsim_expose(fabsim_units sim/units.hpp)
