# What the libraries need. The installed package reads this too.
find_package(Threads REQUIRED)
find_package(Protobuf REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

# A project that builds CAF itself has the targets already.
if(NOT TARGET CAF::io)
  find_package(CAF CONFIG QUIET COMPONENTS core io)
endif()
# Debian ships CAF without a CMake package.
if(NOT TARGET CAF::io)
  find_path(CAF_INCLUDE_DIR caf/actor_system.hpp REQUIRED)
  foreach(part core io)
    find_library(CAF_${part}_LIBRARY caf_${part} REQUIRED)
    add_library(CAF::${part} UNKNOWN IMPORTED)
    set_target_properties(CAF::${part} PROPERTIES
      IMPORTED_LOCATION "${CAF_${part}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${CAF_INCLUDE_DIR}"
      INTERFACE_LINK_LIBRARIES Threads::Threads)
  endforeach()
endif()

# Sets ALTHING_CAF_VERSION from the headers, which all three ways have.
function(althing_read_caf_version)
  get_target_property(roots CAF::core INTERFACE_INCLUDE_DIRECTORIES)
  # The paths may stand inside generator expressions.
  string(REGEX MATCHALL "/[^;>]*" roots "${roots}")
  set(lines "")
  foreach(header config.hpp detail/build_config.hpp type_id.hpp)
    foreach(root IN LISTS roots CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
      if(EXISTS "${root}/caf/${header}")
        file(STRINGS "${root}/caf/${header}" found
             REGEX "^#define CAF_VERSION|^enum class type_id_t")
        list(APPEND lines ${found})
        break()
      endif()
    endforeach()
  endforeach()
  if(lines MATCHES "CAF_VERSION_STR \"([^\"]+)\"")
    set(version "${CMAKE_MATCH_1}")
  elseif(lines MATCHES "CAF_VERSION ([0-9][0-9])0?([0-9]+)")
    set(version "0.${CMAKE_MATCH_1}.${CMAKE_MATCH_2}")
  else()
    set(version unknown)
  endif()
  # CAF's main branch keeps the number of the last release, but is the next
  # major version. In 1.x, this type is an integer.
  if(version MATCHES "^1\\." AND lines MATCHES "enum class type_id_t")
    set(version 2.0.0-main)
  endif()
  set(ALTHING_CAF_VERSION "${version}" PARENT_SCOPE)
endfunction()
althing_read_caf_version()
