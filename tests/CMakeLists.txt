find_package(GTest REQUIRED)
include(GoogleTest)

# All that the sanitizers run.
add_custom_target(foothill_test_programs)

# One program for each folder; CTest runs each test in a process of its own.
function(foothill_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  foothill_batch(${folder}_test)
  add_dependencies(foothill_test_programs ${folder}_test)
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${folder}_test PRIVATE GTest::gmock_main ${ARGN})
  # Optimising GoogleTest's macros takes longer than it saves.
  target_compile_options(${folder}_test PRIVATE -O1)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder} TIMEOUT 300)
endfunction()

foothill_test(unit foothill_core)
foothill_test(operators Foothill::opapi foothill_core)
foothill_test(runtime Foothill::opapi Threads::Threads)

# These build programs of their own, which could not load a sanitised library.
if(NOT FOOTHILL_SANITIZE)
  add_subdirectory(toolkit)
endif()
