# The catalogue is compiled in, so that the program needs no files.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS catalogue/gpus.yaml catalogue/switches.yaml)
file(READ catalogue/gpus.yaml GPUS_YAML)
configure_file(catalogue/gpus_yaml.cpp.in gpus_yaml.cpp @ONLY)
file(READ catalogue/switches.yaml SWITCHES_YAML)
configure_file(catalogue/switches_yaml.cpp.in switches_yaml.cpp @ONLY)

add_library(fabsim_scenarios STATIC
  load.cpp reference.cpp resolve.cpp scenario.cpp starter.cpp
  catalogue/catalogue.cpp "${CMAKE_CURRENT_BINARY_DIR}/gpus_yaml.cpp"
  "${CMAKE_CURRENT_BINARY_DIR}/switches_yaml.cpp"
  format/check.cpp format/key.cpp format/node.cpp format/quantities.cpp format/section.cpp
  format/settings.cpp format/text.cpp format/yaml_reader.cpp
  keys/dcqcn_keys.cpp keys/fabric_keys.cpp keys/host_keys.cpp keys/job_keys.cpp keys/keys.cpp
  sections/cabling.cpp sections/clos.cpp sections/document.cpp sections/fabric.cpp sections/findings.cpp
  sections/flows.cpp sections/host.cpp sections/hosts.cpp sections/jobs.cpp sections/names.cpp
  sections/nic.cpp sections/priorities.cpp sections/switches.cpp
  sections/congestion.cpp sections/credits.cpp sections/switch_model.cpp
  sections/followed.cpp sections/headroom_pool.cpp sections/in_flight.cpp)
fabsim_expose(fabsim_scenarios scenarios)

# Reading a scenario takes milliseconds; -O3 would only lengthen the build.
target_compile_options(fabsim_scenarios PRIVATE $<$<CONFIG:Release>:-O1>)

# yaml-cpp 0.8 moved its target into a namespace.
target_link_libraries(fabsim_scenarios
  PUBLIC fabsim_units fmt::fmt
  PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp> nlohmann_json::nlohmann_json
          Boost::headers)
