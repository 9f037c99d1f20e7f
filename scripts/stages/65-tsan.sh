# The code that shares work between threads, under ThreadSanitizer
build tsan train_tests table_tests
# ThreadSanitizer cannot cope with the wide address randomisation of newer kernels.
setarch --addr-no-randomize ctest --test-dir build/tsan --output-on-failure -R '^(train|table)$'
