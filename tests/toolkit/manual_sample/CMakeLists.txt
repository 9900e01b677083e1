# Knows nothing of Foothill: like the samples of Ascend's manual, it names each library by its path.
cmake_minimum_required(VERSION 3.14)
project(ManualSample CXX)

set(toolkit $ENV{ASCEND_CUSTOM_PATH})

add_executable(add ../../../examples/add.cpp)
set_target_properties(add PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
target_compile_options(add PRIVATE -std=c++11)
target_include_directories(add PRIVATE ${toolkit}/include ${toolkit}/include/aclnn)
target_link_libraries(add PRIVATE ${toolkit}/lib64/libascendcl.so ${toolkit}/lib64/libnnopbase.so
                      ${toolkit}/lib64/libopapi.so)
