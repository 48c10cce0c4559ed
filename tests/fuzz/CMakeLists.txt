# The targets, as one program that replays their corpus or, with ALTHING_FUZZ,
# as one libFuzzer program each.

set(targets frames peers files paths specs certificates)
list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE target_sources)
list(APPEND target_sources damage.cpp guest.cpp script.cpp voter.cpp)
foreach(name job_file text_file values)
  list(APPEND target_sources
    "${PROJECT_SOURCE_DIR}/runtime/althing/cli/${name}.cpp")
endforeach()

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
file(GLOB schemas "${PROJECT_SOURCE_DIR}/messages/althing/pb/*.proto")
add_custom_command(
  OUTPUT "${generated}/script.pb.cc" "${generated}/script.pb.h"
         "${generated}/schemas.bin"
  COMMAND protobuf::protoc -I . -I "${PROJECT_SOURCE_DIR}/messages"
          "--cpp_out=${generated}" --include_imports
          "--descriptor_set_out=${generated}/schemas.bin" script.proto
  DEPENDS script.proto ${schemas}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Generating the fuzz scripts' Protobuf code")

add_library(fuzz_scripts STATIC "${generated}/script.pb.cc")
target_include_directories(fuzz_scripts SYSTEM PUBLIC "${generated}")
target_link_libraries(fuzz_scripts PUBLIC althing_schemas)
# Only the files that need them get these paths, which differ between checkouts.
set_property(SOURCE mutator.cpp replay.cpp script.cpp PROPERTY
  COMPILE_DEFINITIONS
    "ALTHING_FUZZ_CORPUS=\"${CMAKE_CURRENT_SOURCE_DIR}/corpus\""
    "ALTHING_FUZZ_SCHEMAS=\"${generated}/schemas.bin\"")

if(ALTHING_FUZZ)
  include(libfuzzer.cmake)
  return()
endif()

althing_program(fuzz_replay
  SOURCES replay.cpp ${target_sources}
  LINKS althing_routes althing_memory_disk fuzz_scripts
        tomlplusplus::tomlplusplus)
althing_batch(fuzz_replay 16)
# Optimising test code costs more time to build than it saves to run.
target_compile_options(fuzz_replay PRIVATE -O0)
target_compile_options(fuzz_scripts PRIVATE -O0)
foreach(target IN LISTS targets)
  add_test(NAME fuzz.the_corpus_of_${target}_breaks_no_property
           COMMAND fuzz_replay ${target})
endforeach()

# Only libFuzzer links these. They are compiled here too, so that they are
# linted and do not rot.
add_library(fuzz_glue OBJECT entry.cpp mutator.cpp)
althing_configure(fuzz_glue)
target_link_libraries(fuzz_glue PRIVATE althing_engine fuzz_scripts)
target_compile_options(fuzz_glue PRIVATE -O0)
target_compile_definitions(fuzz_glue PRIVATE
  ALTHING_FUZZ_TARGET=frames ALTHING_FUZZ_NAME="frames"
  ALTHING_FUZZ_SCRIPT="althing.script.Frames")
