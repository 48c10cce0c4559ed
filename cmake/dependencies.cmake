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
  set(ALTHING_CAF_VERSION "${CAF_VERSION}")
endif()
# Debian ships CAF without a CMake package.
if(NOT TARGET CAF::io)
  find_path(CAF_INCLUDE_DIR caf/actor_system.hpp REQUIRED)
  file(STRINGS "${CAF_INCLUDE_DIR}/caf/config.hpp" ALTHING_CAF_VERSION
       REGEX "^#define CAF_VERSION [0-9]+$")
  string(REGEX REPLACE ".* (..)0?(.+)" "0.\\1.\\2" ALTHING_CAF_VERSION
         "${ALTHING_CAF_VERSION}")
  foreach(part core io)
    find_library(CAF_${part}_LIBRARY caf_${part} REQUIRED)
    add_library(CAF::${part} UNKNOWN IMPORTED)
    set_target_properties(CAF::${part} PROPERTIES
      IMPORTED_LOCATION "${CAF_${part}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${CAF_INCLUDE_DIR}"
      INTERFACE_LINK_LIBRARIES Threads::Threads)
  endforeach()
endif()
