# Applies the project's language level and warnings to one of its own targets.
function(althing_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  if(ALTHING_STRICT)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Werror)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # In a unity build, GCC takes each included source file for a header.
    target_compile_options(${target} PRIVATE
      $<$<BOOL:$<TARGET_PROPERTY:UNITY_BUILD>>:-Wno-subobject-linkage>)
  endif()
endfunction()

# Compiles a target's files together, SIZE at a time. That is several times
# faster where each would instantiate the same templates of CAF or CLI11.
function(althing_batch target size)
  if(NOT CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES
      UNITY_BUILD ON
      UNITY_BUILD_BATCH_SIZE ${size})
  endif()
endfunction()

# As althing_batch, but for files that belong together by what they include.
function(althing_group target group)
  if(NOT CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES
      UNITY_BUILD ON
      UNITY_BUILD_MODE GROUP)
  endif()
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()

# Reads the headers once for the target, and for those that name it in
# althing_reuse_headers. They must be optimised alike. A host project may
# compile with flags that this one cannot foresee, so it goes without.
function(althing_precompile target)
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
endfunction()

function(althing_reuse_headers target from)
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${target} REUSE_FROM ${from})
    # If a package's macros rule them out, the build is only slower.
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
  endif()
endfunction()

# For code that is mostly CAF's or CLI11's templates, and that runs once for a
# batch of requests if at all. It compiles a third faster so. -Os would slow
# down all the rest, as the linker would take its copies of std::string's code.
function(althing_optimise_lightly target)
  if(NOT ALTHING_SANITIZER)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# althing_library(NAME SOURCES ... [LINKS ...])
# The calling directory becomes the library's include root, so a layer can
# include only itself and the layers that it links.
function(althing_library target)
  cmake_parse_arguments(arg "" "" "SOURCES;LINKS" ${ARGN})
  add_library(${target} STATIC ${arg_SOURCES})
  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>")
  target_link_libraries(${target} PUBLIC ${arg_LINKS})
  althing_configure(${target})
endfunction()

# althing_program(NAME SOURCES ... [LINKS ...])
function(althing_program target)
  cmake_parse_arguments(arg "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINKS})
  if(ALTHING_SANITIZER STREQUAL "tsan")
    target_link_libraries(${target} PRIVATE caf_ordering)
  endif()
  althing_configure(${target})
endfunction()

# For a directory whose programs use CAF as an application does. The calls that
# both versions have, such as `request`, are deprecated in the newer.
function(althing_allow_old_caf_calls)
  if(ALTHING_CAF_VERSION VERSION_GREATER_EQUAL 1)
    add_compile_options(-Wno-deprecated-declarations)
  endif()
endfunction()
