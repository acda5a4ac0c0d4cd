add_library(fabsim_units INTERFACE)
fabsim_expose(fabsim_units sim/units.hpp)

add_library(fabsim_sim huge_pages.cpp parallel.cpp)
fabsim_expose(fabsim_sim sim)
target_link_libraries(fabsim_sim PUBLIC fabsim_units Boost::headers PRIVATE TBB::tbb)
