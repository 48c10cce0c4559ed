althing_test(actor_tests
  SOURCES
    fixture.cpp
    leader_test.cpp
    membership_test.cpp
    recovery_test.cpp
    registry_test.cpp
    retry_test.cpp
    session_test.cpp
    watch_test.cpp
  LINKS althing_testing)

althing_test(library_tests SOURCES library_test.cpp LINKS althing::althing)
