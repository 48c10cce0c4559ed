# Each example checks its own outcome, and runs as a test.
foreach(example active_standby embedded fenced_writer service_discovery)
  althing_program(example_${example} SOURCES ${example}.cpp LINKS althing::althing)
  add_test(NAME example.${example} COMMAND example_${example})
endforeach()
