althing_test(job_tests
  SOURCES balance_test.cpp key_hash_test.cpp planner_test.cpp tally_test.cpp
  LINKS althing_rules althing_memory_disk)
