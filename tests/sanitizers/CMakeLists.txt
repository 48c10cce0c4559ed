# Every build compiles these, so that they are linted and do not rot.
althing_program(defects SOURCES defects.cpp LINKS CAF::core)

# althing_program links this under ThreadSanitizer. It is not instrumented
# itself, so the sanitizer learns only the ordering that it declares.
add_library(caf_ordering OBJECT caf_ordering.cpp)
target_link_libraries(caf_ordering PUBLIC CAF::core ${CMAKE_DL_LIBS})
target_compile_options(caf_ordering PRIVATE -fno-sanitize=thread)
althing_configure(caf_ordering)

if(ALTHING_SANITIZER)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  add_test(
    NAME sanitizer.reports
    COMMAND Python3::Interpreter -B -m unittest -v
            test_reports.$<IF:$<STREQUAL:${ALTHING_SANITIZER},tsan>,Tsan,Asan>
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(sanitizer.reports
    PROPERTIES ENVIRONMENT "ALTHING_DEFECTS=$<TARGET_FILE:defects>"
               LABELS sanitizers)
endif()

# What the tsan preset builds and runs. The rest has only one thread.
if(ALTHING_SANITIZER STREQUAL "tsan")
  set(examples "${PROJECT_SOURCE_DIR}/examples")
  set_property(DIRECTORY "${examples}" PROPERTY LABELS examples)
  get_directory_property(programs DIRECTORY "${examples}" BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM programs example_singleton_test)
  get_directory_property(helpers DIRECTORY ../cluster BUILDSYSTEM_TARGETS)
  add_custom_target(threaded)
  add_dependencies(threaded
    althing defects library_tests ${programs} ${helpers})
endif()
