althing_library(history_checks
  SOURCES attribution.cpp checks.cpp effects.cpp fences.cpp history.cpp
          linearizability.cpp timeline.cpp watches.cpp
  LINKS althing_messages)
target_include_directories(history_checks PUBLIC "${PROJECT_SOURCE_DIR}/tests")

althing_test(history_tests
  SOURCES checks_test.cpp random_history.cpp reference.cpp
  LINKS history_checks)
target_include_directories(history_tests PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
