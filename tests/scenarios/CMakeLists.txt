find_package(ZLIB REQUIRED)
fabsim_sources(sources . export format measurements sections training variants
  import/scripts import/switches import/text import/topology import/traces)
fabsim_test(scenarios_tests SOURCES ${sources} LIBRARIES fabsim_scenarios ZLIB::ZLIB)
fabsim_expose(scenarios_tests tests/scenarios)

fabsim_sources(sources import/hosts import/logs)
fabsim_test(import_tests SOURCES ${sources} LIBRARIES fabsim_import fabsim_test_support)
