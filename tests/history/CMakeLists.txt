althing_library(history_checks
  SOURCES attribution.cpp checks.cpp fences.cpp history.cpp linearizability.cpp
          timeline.cpp watches.cpp
  LINKS althing_messages)
target_include_directories(history_checks PUBLIC "${PROJECT_SOURCE_DIR}/tests")
