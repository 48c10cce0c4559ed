find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

althing_program(singleton_host SOURCES singleton_host.cpp LINKS althing::althing)
althing_program(workload SOURCES workload.cpp LINKS althing::althing)
althing_program(fault_clients
  SOURCES fault_clients/logbook.cpp fault_clients/main.cpp
          fault_clients/user.cpp fault_clients/watcher.cpp
  LINKS althing::althing history_checks)
# Optimising it costs more time to build than it saves to run.
target_compile_options(fault_clients PRIVATE -O0)

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(test_file IN LISTS test_files)
  get_filename_component(module "${test_file}" NAME_WE)
  string(REGEX REPLACE "^test_" "cluster." test_name "${module}")
  add_test(
    NAME ${test_name}
    COMMAND Python3::Interpreter -B -m unittest -v ${module}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(
    ${test_name}
    PROPERTIES ENVIRONMENT "ALTHING_BIN=$<TARGET_FILE:althing>"
               ENVIRONMENT_MODIFICATION
                 "PATH=path_list_append:${PROJECT_BINARY_DIR}/tools"
               LABELS cluster
               TIMEOUT 600)
endforeach()
