cmake_minimum_required(VERSION 3.25)
project(althing VERSION 0.2.0 LANGUAGES CXX)

option(ALTHING_DAEMON "Build the althing command" ${PROJECT_IS_TOP_LEVEL})
option(ALTHING_HTTP "Build althing::http and althing::run" ${ALTHING_DAEMON})
option(ALTHING_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(ALTHING_TEST_KIT "Build althing::testing" ON)
option(ALTHING_ETCD "Build althing::etcd, which needs gRPC" ${PROJECT_IS_TOP_LEVEL})
option(ALTHING_POSTGRES "Build althing::postgres, which needs libpq"
       ${PROJECT_IS_TOP_LEVEL})
option(ALTHING_FUZZ "Build the libFuzzer targets; see scripts/fuzz" OFF)
option(ALTHING_STRICT "Treat compiler warnings as errors" OFF)
option(ALTHING_ANY_CAF "Try a version of CAF that Althing does not know" OFF)
set(ALTHING_FIRST_TYPE_ID 7400 CACHE STRING
    "First CAF type id that Althing uses; change it if the host's ids clash")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
# Those that messages/althing/shim is written for. The installed package needs
# no list, as it accepts only the version that it was built with.
set(known_caf_versions 0.17.6 1.1.0)
if(NOT ALTHING_CAF_VERSION IN_LIST known_caf_versions AND NOT ALTHING_ANY_CAF)
  list(JOIN known_caf_versions " and " known_caf_versions)
  message(FATAL_ERROR
    "Althing supports CAF ${known_caf_versions}, but the version found is "
    "${ALTHING_CAF_VERSION}. Point CMAKE_PREFIX_PATH at a supported one, or "
    "set ALTHING_ANY_CAF=ON to try this one.")
endif()
if(ALTHING_ETCD)
  include(cmake/grpc.cmake)
endif()
if(ALTHING_POSTGRES)
  find_package(PostgreSQL 14 REQUIRED)
endif()
if(ALTHING_DAEMON)
  set(ALTHING_HTTP ON)
endif()
if(ALTHING_HTTP)
  find_package(Boost 1.74 REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
  find_package(tomlplusplus CONFIG REQUIRED)
endif()
include(cmake/embed.cmake)
include(cmake/protobuf.cmake)
include(cmake/targets.cmake)

if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC is faster if it collects no garbage until it holds 1 GiB.
  add_compile_options(--param=ggc-min-heapsize=1048576)
endif()

add_subdirectory(messages)
add_subdirectory(actors)
add_subdirectory(runtime)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(ALTHING_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(ALTHING_DAEMON AND (ALTHING_TESTS OR ALTHING_FUZZ))
  add_subdirectory(tests/fuzz)
endif()
