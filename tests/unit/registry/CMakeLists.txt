althing_test(registry_tests
  SOURCES caller_test.cpp join_test.cpp model_test.cpp relay_test.cpp
          replica_test.cpp utf8_test.cpp
  LINKS althing_rules althing_memory_disk)
