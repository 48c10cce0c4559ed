althing_allow_old_caf_calls()

add_custom_command(
  OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/recording.pb.cc"
         "${CMAKE_CURRENT_BINARY_DIR}/recording.pb.h"
  COMMAND protobuf::protoc "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" recording.proto
  DEPENDS recording.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")

# Generated code is not held to the project's warnings.
add_library(recording_schema STATIC "${CMAKE_CURRENT_BINARY_DIR}/recording.pb.cc")
target_compile_features(recording_schema PUBLIC cxx_std_20)
target_include_directories(recording_schema SYSTEM
  PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(recording_schema PUBLIC protobuf::libprotobuf)

# Built here too, so that it still compiles when this code is the release.
althing_program(record_journal SOURCES record_journal.cpp
  LINKS althing_rules recording_schema)
target_compile_options(record_journal PRIVATE -O0)

althing_program(upgrade_client SOURCES upgrade_client.cpp LINKS althing::althing)
target_compile_options(upgrade_client PRIVATE -O0)
