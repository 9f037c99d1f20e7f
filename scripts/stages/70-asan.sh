# The C++ tests, built by Clang, under AddressSanitizer and UndefinedBehaviorSanitizer
build asan
run_tests asan
