# One libFuzzer program for each target. They share one library, which holds
# only the sources that they reach, and so nothing of CAF.

set(patterns
  messages/althing/errc.cpp
  messages/althing/detail/*.cpp
  actors/althing/coordination/*.cpp
  actors/althing/jobs/*.cpp
  actors/althing/leader/*.cpp
  actors/althing/membership/member_table.cpp
  actors/althing/membership/releases.cpp
  actors/althing/metrics/ledger.cpp
  actors/althing/node/logger.cpp
  actors/althing/registry/*.cpp
  actors/althing/registry/modules/*.cpp
  actors/althing/registry/state/*.cpp
  actors/althing/requests/*.cpp
  actors/althing/rights/*.cpp
  runtime/althing/backup/*.cpp
  runtime/althing/http/*.cpp
  runtime/althing/journal/raft/*.cpp
  runtime/althing/journal/raft/core/*.cpp
  runtime/althing/journal/raft/storage/*.cpp
  runtime/althing/system/address.cpp
  runtime/althing/testing/memory_disk.cpp
  runtime/althing/text/*.cpp
  runtime/althing/tls/*.cpp
  runtime/althing/transport/*.cpp)
list(TRANSFORM patterns PREPEND "${PROJECT_SOURCE_DIR}/")
file(GLOB fuzzed_sources CONFIGURE_DEPENDS ${patterns})
set(left_out
  authority broker connection download enlistment "etcd_[a-z]+" job_conversions
  "[a-z]+_actor" registry_links server streams wire)
list(JOIN left_out | left_out)
list(FILTER fuzzed_sources EXCLUDE REGEX "/(${left_out})\\.cpp$")

add_library(fuzzed STATIC ${fuzzed_sources} ${target_sources} mutator.cpp)
althing_configure(fuzzed)
target_include_directories(fuzzed PUBLIC
  "${PROJECT_SOURCE_DIR}/messages" "${PROJECT_SOURCE_DIR}/actors"
  "${PROJECT_SOURCE_DIR}/runtime" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(fuzzed PUBLIC
  fuzz_scripts absl::btree absl::strings Boost::headers
  nlohmann_json::nlohmann_json OpenSSL::SSL spdlog::spdlog
  tomlplusplus::tomlplusplus "${XXHASH_LIBRARY}")
target_precompile_headers(fuzzed PRIVATE
  <althing/pb/disk.pb.h> <althing/pb/journal.pb.h> <althing/pb/wire.pb.h>
  <absl/container/btree_map.h> <absl/container/btree_set.h> <deque> <list>
  <fmt/format.h> <nlohmann/json.hpp> <random> <spdlog/logger.h> <variant>)
target_compile_definitions(fuzzed PRIVATE ALTHING_VERSION="${PROJECT_VERSION}")
add_dependencies(fuzzed althing_messages-schemas.inc)
target_include_directories(fuzzed PRIVATE
  "${PROJECT_BINARY_DIR}/messages/embedded")
althing_embed(fuzzed dashboard_assets.inc
  "${PROJECT_SOURCE_DIR}/runtime/althing/dashboard/index.html")

# Tracing comparisons would halve the speed, and the inputs hold no magic
# numbers that need it.
target_compile_options(fuzzed PRIVATE
  -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth
  "-fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unguided.txt")

set(script_of_frames Frames)
set(script_of_peers Peers)
set(script_of_files Files)
foreach(target IN LISTS targets)
  althing_program(fuzz_${target} SOURCES entry.cpp LINKS fuzzed)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(fuzz_${target} PRIVATE
    ALTHING_FUZZ_TARGET=${target})
  if(script_of_${target})
    target_compile_definitions(fuzz_${target} PRIVATE
      ALTHING_FUZZ_NAME="${target}"
      ALTHING_FUZZ_SCRIPT="althing.script.${script_of_${target}}")
  endif()
endforeach()

# These checks are the slowest to compile. A null pointer still crashes, and
# ASan covers the sizes and lifetimes of objects.
target_compile_options(fuzzed PRIVATE
  -fno-sanitize=alignment,function,null,object-size,vptr)
target_compile_options(fuzz_scripts PRIVATE -fno-sanitize=undefined)
