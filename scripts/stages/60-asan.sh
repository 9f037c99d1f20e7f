# The C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
build asan
run_tests asan
