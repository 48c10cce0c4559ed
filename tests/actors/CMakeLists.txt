althing_allow_old_caf_calls()

althing_protobuf(test_schemas greeting.proto)

althing_test(actor_tests
  SOURCES
    election_test.cpp
    fixture.cpp
    job_fixture.cpp
    job_test.cpp
    leader_test.cpp
    level_test.cpp
    lock_test.cpp
    mail_test.cpp
    membership_test.cpp
    metrics_test.cpp
    plain_path_test.cpp
    recovery_test.cpp
    registry_test.cpp
    retry_test.cpp
    rights_test.cpp
    session_test.cpp
    sick_node_test.cpp
    takeover_test.cpp
    transaction_test.cpp
    voter_test.cpp
    wall_clock_test.cpp
    watch_test.cpp
    kit_test.cpp
    large_revision_test.cpp
  LINKS althing::testing test_schemas)
althing_batch(actor_tests 8)

althing_protobuf(entity_test_schemas tally.proto)
althing_test(entity_tests
  SOURCES entity_call_test.cpp entity_caller_test.cpp entity_database_test.cpp
          entity_listing_test.cpp entity_message_test.cpp
          entity_placement_test.cpp fixture.cpp sharded_test.cpp
  LINKS althing::testing database_model entity_test_schemas)
althing_batch(entity_tests 8)
add_test(NAME entity_tests_in_databases COMMAND entity_tests
         --gtest_filter=*/entity_*)
set_tests_properties(entity_tests_in_databases
  PROPERTIES ENVIRONMENT ALTHING_TEST_STORE=postgresql)

althing_test(library_tests
  SOURCES blocking_test.cpp guest_test.cpp hosting_test.cpp library_test.cpp
          published_test.cpp
  LINKS althing::althing)
althing_batch(library_tests 5)
