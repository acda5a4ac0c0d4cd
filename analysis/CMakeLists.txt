add_library(fabsim_analysis explain.cpp findings.cpp json_report.cpp schedule_report.cpp text_report.cpp)
fabsim_expose(fabsim_analysis analysis)
target_link_libraries(fabsim_analysis PUBLIC fabsim_models PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(fabsim_analysis PUBLIC FABSIM_VERSION="${PROJECT_VERSION}")
