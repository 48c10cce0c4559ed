include(journal.cmake)

# The other parts that include no CAF header.
althing_library(althing_engine
  SOURCES
    althing/backup/etcd_writer.cpp
    althing/host/option_checks.cpp
    althing/postgres/component.cpp
    althing/system/acceptor.cpp
    althing/system/address.cpp
    althing/system/background_log.cpp
    althing/system/sockets.cpp
    althing/tls/chain.cpp
    althing/tls/credentials.cpp
    althing/tls/identity.cpp
    althing/tls/session.cpp
    althing/transport/connection_manager.cpp
    althing/transport/connections.cpp
    althing/transport/frames.cpp
    althing/transport/handshake.cpp
    althing/transport/hellos.cpp
    althing/transport/peer_dialer.cpp
    althing/transport/uplink_dialer.cpp
  LINKS althing_etcd_journal OpenSSL::SSL Threads::Threads)
althing_batch(althing_engine 32)
althing_reuse_headers(althing_engine althing_rules)

althing_library(althing_runtime LINKS althing_actors althing_engine)
althing_group(althing_runtime api
  althing/cache.cpp
  althing/client.cpp
  althing/host/assembly.cpp
  althing/host/actor_thread.cpp
  althing/host/lifeline.cpp
  althing/host/system_platform.cpp
  althing/node.cpp
  althing/scoped_locks.cpp
  althing/scoped_watches.cpp)
althing_group(althing_runtime actors
  althing/journal/etcd/etcd_actor.cpp
  althing/journal/raft/raft_actor.cpp
  althing/transport/broker.cpp)
althing_optimise_lightly(althing_runtime)
althing_reuse_headers(althing_runtime althing_actors)
add_library(althing::althing ALIAS althing_runtime)
if(ALTHING_STRICT AND ALTHING_CAF_VERSION VERSION_GREATER_EQUAL 1
   AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It does not see that a promise which is copied has two references.
  target_compile_options(althing_runtime PRIVATE -Wno-use-after-free)
endif()

if(ALTHING_ETCD)
  althing_library(althing_etcd
    SOURCES althing/journal/etcd/grpc_rpc.cpp
            althing/journal/etcd/tls_diagnosis.cpp
    LINKS althing_runtime)
  target_link_libraries(althing_etcd PRIVATE PkgConfig::althing_grpc)
  # Nothing else refers to it but weakly, so linking it is all that it takes.
  target_link_options(althing_etcd
    INTERFACE LINKER:--undefined=althing_etcd_component)
  add_library(althing::etcd ALIAS althing_etcd)
endif()

if(ALTHING_POSTGRES)
  althing_library(althing_postgres
    SOURCES
      althing/postgres/connection.cpp
      althing/postgres/exit_wait.cpp
      althing/postgres/libpq.cpp
      althing/postgres/target.cpp
      althing/postgres/threaded_database.cpp
      althing/postgres/transactions.cpp
    LINKS althing_runtime absl::strings ${CMAKE_DL_LIBS})
  althing_batch(althing_postgres 8)
  # Only the headers, as a node loads libpq when it is given a database.
  target_include_directories(althing_postgres SYSTEM
    PRIVATE ${PostgreSQL_INCLUDE_DIRS})
  target_link_options(althing_postgres
    INTERFACE LINKER:--undefined=althing_postgres_component)
  add_library(althing::postgres ALIAS althing_postgres)
endif()

# What only their sources need stays out of the installed package.
if(ALTHING_HTTP)
  althing_library(althing_routes
    SOURCES
      althing/http/application_metrics.cpp
      althing/http/connection.cpp
      althing/http/dashboard.cpp
      althing/http/entity_routes.cpp
      althing/http/entity_text.cpp
      althing/http/event_lines.cpp
      althing/http/job_json.cpp
      althing/http/job_routes.cpp
      althing/http/job_spec.cpp
      althing/http/json.cpp
      althing/http/lock_routes.cpp
      althing/http/operator_routes.cpp
      althing/http/parameters.cpp
      althing/http/preconditions.cpp
      althing/http/process_metrics.cpp
      althing/http/prometheus.cpp
      althing/http/registry_links.cpp
      althing/http/request_reader.cpp
      althing/http/rights_routes.cpp
      althing/http/routes.cpp
      althing/http/server.cpp
      althing/http/site_guard.cpp
      althing/http/streams.cpp
      althing/http/transaction.cpp
      althing/http/wire.cpp
      althing/text/json.cpp
    LINKS althing_engine absl::strings
          "$<BUILD_INTERFACE:Boost::headers;nlohmann_json::nlohmann_json>")
  althing_batch(althing_routes 32)
  althing_reuse_headers(althing_routes althing_rules)

  file(GLOB dashboard_assets CONFIGURE_DEPENDS
    althing/dashboard/*.css althing/dashboard/*.html althing/dashboard/*.js
    althing/dashboard/*.svg)
  althing_embed(althing_routes dashboard_assets.inc ${dashboard_assets})

  althing_library(althing_http
    SOURCES althing/http_server.cpp
    LINKS althing_runtime althing_routes)
  add_library(althing::http ALIAS althing_http)

  althing_library(althing_run
    LINKS althing_http $<BUILD_INTERFACE:CLI11::CLI11>)
  althing_group(althing_run run
    althing/cli/dev_command.cpp
    althing/cli/flags.cpp
    althing/cli/logging.cpp
    althing/cli/node_command.cpp
    althing/cli/node_flags.cpp
    althing/cli/run.cpp
    althing/cli/service_manager.cpp
    althing/cli/settings.cpp
    althing/cli/text_file.cpp
    althing/cli/values.cpp)
  # Only its headers, so that applications have no further library to link.
  target_include_directories(althing_run SYSTEM PRIVATE
    $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
  add_library(althing::run ALIAS althing_run)
  foreach(target althing_http althing_run)
    althing_optimise_lightly(${target})
    althing_reuse_headers(${target} althing_actors)
  endforeach()
endif()

if(ALTHING_DAEMON)
  althing_protobuf(althing_demo_schema althing/demo/counter.proto)

  althing_program(althing
    LINKS $<TARGET_NAME_IF_EXISTS:althing_postgres> althing_run
          althing_demo_schema)
  if(ALTHING_ETCD AND CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    # A module could not share the sanitizer's runtime, which may be static.
    target_link_libraries(althing PRIVATE althing_etcd)
  elseif(ALTHING_ETCD)
    include(etcd_module.cmake)
    target_link_libraries(althing PRIVATE althing_etcd_loader)
  endif()
  # Most of the program's pages are resident, as the kernel maps them in groups.
  target_link_options(althing PRIVATE LINKER:--as-needed,--gc-sections)
  if(NOT CMAKE_CROSSCOMPILING)
    # A linker may know this format while the C library does not.
    include(CheckSourceRuns)
    set(CMAKE_REQUIRED_LINK_OPTIONS
      LINKER:--fatal-warnings,-z,pack-relative-relocs)
    check_source_runs(CXX "int main() {}" ALTHING_PACKS_RELOCATIONS)
    unset(CMAKE_REQUIRED_LINK_OPTIONS)
  endif()
  if(ALTHING_PACKS_RELOCATIONS)
    target_link_options(althing PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
  althing_group(althing flags
    althing/cli/bench_flags.cpp
    althing/cli/client_flags.cpp
    althing/cli/entity_flags.cpp
    althing/cli/job_flags.cpp
    althing/cli/main.cpp
    althing/cli/operator_flags.cpp
    althing/cli/reference.cpp
    althing/cli/rights_flags.cpp)
  althing_group(althing commands
    althing/cli/backup_commands.cpp
    althing/cli/blocking_caller.cpp
    althing/cli/certs_command.cpp
    althing/cli/client_command.cpp
    althing/cli/entity_commands.cpp
    althing/cli/entity_export.cpp
    althing/cli/entity_import.cpp
    althing/cli/guarded_command.cpp
    althing/cli/inspect_command.cpp
    althing/cli/job_commands.cpp
    althing/cli/job_file.cpp
    althing/cli/job_text.cpp
    althing/cli/new_file.cpp
    althing/cli/tables.cpp
    althing/cli/text_output.cpp
    althing/tls/authority.cpp)
  althing_group(althing with_caf
    althing/cli/bench_command.cpp
    althing/cli/daemon_program.cpp
    althing/cli/holding_commands.cpp
    althing/cli/rights_commands.cpp
    althing/cli/runtime_host.cpp
    althing/demo/counter.cpp)
  althing_optimise_lightly(althing)
  althing_reuse_headers(althing althing_actors)
  target_compile_definitions(althing PRIVATE
    ALTHING_VERSION="${PROJECT_VERSION}"
    ALTHING_CAF_VERSION="${ALTHING_CAF_VERSION}")
  # A request makes many small allocations. A sanitizer brings its own malloc.
  find_library(ALTHING_MALLOC tcmalloc_minimal DOC "The command's allocator")
  if(ALTHING_MALLOC AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_libraries(althing PRIVATE "${ALTHING_MALLOC}")
  endif()
endif()

if(ALTHING_TEST_KIT OR ALTHING_TESTS)
  althing_library(althing_memory_disk
    SOURCES althing/testing/memory_disk.cpp
    LINKS althing_journal)

  althing_library(althing_testing
    SOURCES
      althing/testing/engine.cpp
      althing/testing/network.cpp
      althing/testing/simulated_machine.cpp
      althing/testing/simulation.cpp
      althing/testing/simulation_faults.cpp
    LINKS althing_runtime althing_memory_disk)
  add_library(althing::testing ALIAS althing_testing)
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(althing_memory_disk althing_testing
      PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endif()
