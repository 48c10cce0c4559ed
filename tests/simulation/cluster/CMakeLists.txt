althing_program(simulate
  SOURCES
    coverage.cpp
    exclusion.cpp
    fleet.cpp
    instances.cpp
    job_workload.cpp
    key_workload.cpp
    lock_workload.cpp
    main.cpp
    nemesis.cpp
    plan.cpp
    reference.cpp
    run.cpp
    session_workload.cpp
    stage.cpp
    steward.cpp
    user.cpp
    watch_workload.cpp
    witness.cpp
  LINKS althing::testing history_checks CLI11::CLI11)
# Most of the time goes to the product's code, which is optimised.
target_compile_options(simulate PRIVATE -O1)
althing_batch(simulate 6)
