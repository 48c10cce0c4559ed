althing_test(cli_tests SOURCES latencies_test.cpp LINKS althing_engine)
