# Run by hand: their figures depend on the machine.
althing_program(bench_placement SOURCES placement.cpp LINKS althing::althing)
althing_program(bench_requests SOURCES requests.cpp LINKS althing::althing)
