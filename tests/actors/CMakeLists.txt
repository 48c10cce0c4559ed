althing_test(actor_tests
  SOURCES
    election_test.cpp
    fixture.cpp
    leader_test.cpp
    lock_test.cpp
    membership_test.cpp
    recovery_test.cpp
    registry_test.cpp
    retry_test.cpp
    session_test.cpp
    transaction_test.cpp
    wall_clock_test.cpp
    watch_test.cpp
  LINKS althing_testing)

althing_test(library_tests
  SOURCES blocking_test.cpp library_test.cpp
  LINKS althing::althing)
