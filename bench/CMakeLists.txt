add_library(bench_harness STATIC harness.cpp)

add_executable(bench_foothill foothill.cpp bandwidth.cpp batches.cpp)
target_include_directories(bench_foothill PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_foothill PRIVATE bench_harness Foothill::opapi hwy::hwy
                      nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

add_executable(bench_adam adam.cpp)
target_link_libraries(bench_adam PRIVATE Foothill::opapi)

# The peer is PyTorch's C++ library, so that Python's overhead is not counted against it. Its own
# CMake package is passed over, since that demands the CUDA toolkit.
set(FOOTHILL_TORCH_DIR "" CACHE PATH "The folder of the Python package torch")
if(EXISTS "${FOOTHILL_TORCH_DIR}/include")
  add_executable(bench_torch EXCLUDE_FROM_ALL torch.cpp)
  target_include_directories(bench_torch SYSTEM PRIVATE ${FOOTHILL_TORCH_DIR}/include)
  target_link_libraries(bench_torch PRIVATE bench_harness ${FOOTHILL_TORCH_DIR}/lib/libtorch_cpu.so
                        ${FOOTHILL_TORCH_DIR}/lib/libc10.so)
endif()
