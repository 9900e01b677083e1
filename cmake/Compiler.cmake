# Flags for everything that this project compiles.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Unoptimised vector code is too slow to be of use, also inside a project that sets no build type.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)
endif()

add_compile_options(
  -Wall -Wextra -Wshadow
  -Wno-missing-field-initializers  # Designated initialisers leave out defaults on purpose.
  $<$<BOOL:${FOOTHILL_WERROR}>:-Werror>
  # Results must not depend on where the compiler chooses to fuse or reorder arithmetic.
  -fno-fast-math -ffp-contract=off)

if(FOOTHILL_SANITIZE)
  # C callers can pass any int for an enum, and the library has to read it to refuse it.
  add_compile_options(-fsanitize=${FOOTHILL_SANITIZE} -fno-sanitize=enum -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FOOTHILL_SANITIZE})
endif()
