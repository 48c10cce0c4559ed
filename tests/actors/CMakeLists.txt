althing_allow_old_caf_calls()

add_custom_command(
  OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/greeting.pb.cc"
         "${CMAKE_CURRENT_BINARY_DIR}/greeting.pb.h"
  COMMAND protobuf::protoc "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" greeting.proto
  DEPENDS greeting.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")

# Generated code is not held to the project's warnings.
add_library(test_schemas STATIC "${CMAKE_CURRENT_BINARY_DIR}/greeting.pb.cc")
target_compile_features(test_schemas PUBLIC cxx_std_20)
target_include_directories(test_schemas SYSTEM
  PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(test_schemas PUBLIC protobuf::libprotobuf)

althing_test(actor_tests
  SOURCES
    election_test.cpp
    fixture.cpp
    job_fixture.cpp
    job_test.cpp
    leader_test.cpp
    level_test.cpp
    lock_test.cpp
    mail_test.cpp
    membership_test.cpp
    metrics_test.cpp
    recovery_test.cpp
    registry_test.cpp
    retry_test.cpp
    session_test.cpp
    transaction_test.cpp
    voter_test.cpp
    wall_clock_test.cpp
    watch_test.cpp
    kit_test.cpp
  LINKS althing::testing test_schemas)
althing_batch(actor_tests 7)

althing_test(library_tests
  SOURCES blocking_test.cpp guest_test.cpp hosting_test.cpp library_test.cpp
          published_test.cpp
  LINKS althing::althing)
althing_batch(library_tests 5)
