# The core's tests, without exceptions, RTTI, threads or Highway
build portable
run_tests portable
