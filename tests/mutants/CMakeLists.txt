# Each patch changes one source file. Its patched copy is linked ahead of the
# libraries, so the linker never takes the original from them.

# The files that a library compiles in one batch with ORIGINAL. The mutant must
# bring them too, or the linker would take that batch, original and all.
function(batch_mates_of original result)
  foreach(library althing_rules althing_journal althing_etcd_journal)
    get_target_property(directory ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    get_target_property(size ${library} UNITY_BUILD_BATCH_SIZE)
    list(TRANSFORM sources PREPEND "${directory}/")
    list(FIND sources "${original}" index)
    if(index GREATER_EQUAL 0)
      math(EXPR first "${index} / ${size} * ${size}")
      list(SUBLIST sources ${first} ${size} mates)
      list(REMOVE_ITEM mates "${original}")
      set(${result} ${mates} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "No library of rules compiles ${original}")
endfunction()

file(GLOB patches CONFIGURE_DEPENDS *.patch)
foreach(patch IN LISTS patches)
  get_filename_component(name "${patch}" NAME_WE)
  file(STRINGS "${patch}" original REGEX "^--- a/")
  string(REPLACE "--- a/" "${PROJECT_SOURCE_DIR}/" original "${original}")
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND patch --quiet --fuzz=0 --reject-file=- --output=${name}.cpp
            "${original}" "${patch}"
    DEPENDS "${original}" "${patch}"
    COMMENT "Applying ${name}.patch")
  list(APPEND copies ${name}.cpp)
  batch_mates_of("${original}" mates)
  add_executable(mutant-${name} EXCLUDE_FROM_ALL ${name}.cpp ${mates})
  target_link_libraries(mutant-${name} PRIVATE simulator_main)
  althing_batch(mutant-${name} 0)
  add_dependencies(mutant-${name} mutant_sources)
endforeach()

# In every build, so that a change to the product cannot outdate a patch unseen.
add_custom_target(mutant_sources ALL DEPENDS ${copies})
