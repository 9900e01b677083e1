# A project that uses Foothill, in each of the three ways that CMake offers.
cmake_minimum_required(VERSION 3.25)
project(Outside CXX)

set(FOOTHILL_FROM find_package CACHE STRING "find_package, pkg-config or a git URL")

if(FOOTHILL_FROM STREQUAL find_package)
  find_package(Foothill 0.1 REQUIRED)
  set(operators Foothill::opapi)
elseif(FOOTHILL_FROM STREQUAL pkg-config)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(foothill REQUIRED IMPORTED_TARGET foothill>=0.1)
  set(operators PkgConfig::foothill)
else()
  include(FetchContent)
  FetchContent_Declare(Foothill GIT_REPOSITORY ${FOOTHILL_FROM} GIT_TAG ${FOOTHILL_COMMIT})
  FetchContent_MakeAvailable(Foothill)
  set(operators Foothill::opapi)
endif()

add_executable(outside ../../../examples/add.cpp)
target_link_libraries(outside PRIVATE ${operators})
