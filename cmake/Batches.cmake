# Most of a small file's cost is its headers and their templates, so neighbours compile together.

# Batches the target's C++ files by folder. Call it once the target has all its sources.
# Generated files, and those with SKIP_UNITY_BUILD_INCLUSION, compile alone.
function(foothill_batch target)
  if(NOT FOOTHILL_BATCHES)
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

  # Larger batches save little more, and make each edit slower.
  set(batch_size 8)

  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR "${source}" NORMALIZE is_ours)
    get_source_file_property(is_alone "${source}" SKIP_UNITY_BUILD_INCLUSION)
    if(is_alone OR NOT is_ours)
      continue()
    endif()
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(LENGTH files_of_${folder} position)
    list(APPEND files_of_${folder} "${source}")
    math(EXPR batch "${position} / ${batch_size}")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()
