cmake_minimum_required(VERSION 3.25)
project(althing VERSION 0.1.0 LANGUAGES CXX)

option(ALTHING_DAEMON "Build the althing command" ${PROJECT_IS_TOP_LEVEL})
option(ALTHING_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(ALTHING_TEST_KIT "Build althing::testing" ON)
option(ALTHING_STRICT "Treat compiler warnings as errors" OFF)
set(ALTHING_FIRST_TYPE_ID 7400 CACHE STRING
    "First CAF type id that Althing uses; change it if the host's ids clash")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
if(ALTHING_DAEMON)
  find_package(Boost 1.74 REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
  find_package(tomlplusplus CONFIG REQUIRED)
endif()
include(cmake/targets.cmake)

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
