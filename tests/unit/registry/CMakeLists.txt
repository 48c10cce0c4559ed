althing_test(registry_tests
  SOURCES model_test.cpp
  LINKS althing_rules althing_memory_disk)
