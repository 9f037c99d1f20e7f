# Every C++ test and example
build dev
run_tests dev
