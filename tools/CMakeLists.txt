add_executable(foothill_generate generate/main.cpp generate/c_source.cpp generate/reference.cpp)
foothill_batch(foothill_generate)
target_link_libraries(foothill_generate PRIVATE foothill_core)

add_executable(foothill_isolate isolate/main.cpp)

add_executable(foothill foothill/main.cpp foothill/diagnose.cpp foothill/environment.cpp
               foothill/program.cpp)
foothill_batch(foothill)
target_link_libraries(foothill PRIVATE foothill_core CLI11::CLI11 nlohmann_json::nlohmann_json)
# It only parses arguments and prints, and optimising CLI11 doubles the time to compile it.
target_compile_options(foothill PRIVATE -O0)
set_target_properties(foothill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_executable(foothill_npu_smi npu_smi/main.cpp)
target_link_libraries(foothill_npu_smi PRIVATE foothill_core)
set_target_properties(foothill_npu_smi PROPERTIES OUTPUT_NAME npu-smi
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
