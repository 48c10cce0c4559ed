althing_test(raft_simulation
  SOURCES cluster.cpp ledger.cpp raft_simulation_test.cpp voter.cpp
  LINKS althing_memory_disk)
# Here the run time outweighs the build time.
target_compile_options(raft_simulation PRIVATE -O1)
