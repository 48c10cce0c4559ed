althing_allow_old_caf_calls()

# That of scripts/install, ahead of any slow wrapper on the PATH.
if(NOT DEFINED Python3_ROOT_DIR)
  set(Python3_ROOT_DIR /usr)
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

althing_program(singleton_host SOURCES singleton_host.cpp LINKS althing::althing)
althing_program(correspondent SOURCES correspondent.cpp
  LINKS althing::althing test_schemas)
althing_program(embedded_host SOURCES embedded_host.cpp LINKS althing::http)
althing_program(transfers SOURCES transfers.cpp
  LINKS althing::althing bank_messages)
althing_program(workload SOURCES workload.cpp LINKS althing::althing)
althing_program(fault_clients
  SOURCES fault_clients/logbook.cpp fault_clients/main.cpp
          fault_clients/user.cpp fault_clients/watcher.cpp
  LINKS althing::althing history_checks)
# Optimising it costs more time to build than it saves to run.
target_compile_options(fault_clients PRIVATE -O0)

add_custom_target(cluster_programs)
add_dependencies(cluster_programs althing correspondent embedded_host example_bank
                 example_error_tour example_guestbook example_singleton
                 example_own_flags example_wallet example_word_count
                 fault_clients singleton_host transfers workload)

# add_cluster_test(NAME MODULE [VARIABLE=VALUE...])
function(add_cluster_test name module)
  add_test(
    NAME ${name}
    COMMAND Python3::Interpreter -B -m unittest -v test_${module}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(
    ${name}
    PROPERTIES ENVIRONMENT "ALTHING_BIN=$<TARGET_FILE:althing>;${ARGN}"
               ENVIRONMENT_MODIFICATION
                 "PATH=path_list_append:${PROJECT_SOURCE_DIR}/build/tools"
               LABELS cluster
               TIMEOUT 600)
endfunction()

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(test_file IN LISTS test_files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" module "${test_file}")
  if((ALTHING_ETCD OR NOT module MATCHES "^etcd")
     AND (ALTHING_POSTGRES OR NOT module MATCHES "^postgres"))
    add_cluster_test(cluster.${module} ${module})
  endif()
endforeach()

if(ALTHING_ETCD)
  add_dependencies(cluster_programs example_on_etcd)
  add_cluster_test(cluster.fault_run_on_etcd fault_run.FaultRun
                   ALTHING_TEST_JOURNAL=etcd)
  add_cluster_test(cluster.dashboard_on_etcd dashboard.EveryJournal
                   ALTHING_TEST_JOURNAL=etcd)
  add_cluster_test(cluster.bank_on_etcd bank.Transfers ALTHING_TEST_JOURNAL=etcd)
  foreach(module conformance entities failover http_routes jobs locks metrics
                 placement sessions singletons transactions watches workloads)
    add_cluster_test(cluster.${module}_on_etcd ${module}
                     ALTHING_TEST_JOURNAL=etcd)
  endforeach()
endif()

if(ALTHING_POSTGRES)
  add_cluster_test(cluster.entities_on_postgres entities
                   ALTHING_TEST_STORE=postgresql)
  set_tests_properties(cluster.postgres cluster.postgres_faults
                       PROPERTIES COST 100)
endif()

# The longest start first, so that none is left to run alone at the end.
set(cost 100)
foreach(module overload bank backup voters limits dashboard tls_refusals workloads
               large_work restarts slow_parts sick_nodes stopping status
               storage restore failover command_line http_routes lock_commands
               watches fault_run)
  set_tests_properties(cluster.${module} PROPERTIES COST ${cost})
  math(EXPR cost "${cost} - 1")
endforeach()

# These compute more than they wait.
set_tests_properties(
  cluster.backup cluster.bank cluster.restore cluster.storage cluster.voters
  cluster.workloads PROPERTIES PROCESSORS 2)

# It takes all the CPU that it can get, and must know beforehand how much.
set_tests_properties(cluster.overload PROPERTIES RUN_SERIAL ON)
