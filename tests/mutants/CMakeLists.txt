# Each patch changes one source file. Its patched copy is linked ahead of the
# libraries, so the linker never takes the original from them.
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
  add_executable(mutant-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(mutant-${name} PRIVATE simulator_main)
  set_target_properties(mutant-${name} PROPERTIES UNITY_BUILD OFF)
  add_dependencies(mutant-${name} mutant_sources)
endforeach()

# In every build, so that a change to the product cannot outdate a patch unseen.
add_custom_target(mutant_sources ALL DEPENDS ${copies})
