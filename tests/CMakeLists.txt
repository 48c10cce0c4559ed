find_package(GTest REQUIRED)
include(GoogleTest)

# althing_test(NAME SOURCES ... [LINKS ...])
function(althing_test target)
  althing_program(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE GTest::gmock GTest::gtest_main)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  # Optimising test code costs more time to build than it saves to run.
  target_compile_options(${target} PRIVATE -O0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST
    PROPERTIES LABELS ${target})
endfunction()

add_subdirectory(unit/cli)
add_subdirectory(unit/consensus)
add_subdirectory(unit/jobs)
add_subdirectory(unit/registry)
add_subdirectory(unit/transport)
add_subdirectory(history)
add_subdirectory(actors)
add_subdirectory(simulation/cluster)
add_subdirectory(simulation/raft)
add_subdirectory(cluster)
add_subdirectory(sanitizers)

# The rest takes long to build, and shows a sanitizer nothing new.
if(ALTHING_SANITIZER)
  return()
endif()

add_subdirectory(mutants)
add_subdirectory(bench)

add_test(
  NAME package.an_application_links_the_installed_test_kit
  COMMAND "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}"
          "-DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}" "-DFLAGS=${CMAKE_CXX_FLAGS}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/package/use_installed.cmake")

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(
  NAME fault_catalog
  COMMAND Python3::Interpreter -B check_catalog.py faults.md cluster
          $<TARGET_FILE:actor_tests> $<TARGET_FILE:job_tests>
          $<TARGET_FILE:journal_tests> $<TARGET_FILE:raft_tests>
          $<TARGET_FILE:storage_tests> $<TARGET_FILE:transport_tests>
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
