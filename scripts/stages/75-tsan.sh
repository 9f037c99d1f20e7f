# The code that shares work between threads, under ThreadSanitizer
build tsan kernels_tests nn_tests train_tests table_tests
# ThreadSanitizer cannot cope with the wide address randomisation of newer kernels.
GTEST_FILTER='-*OddShapes:LossKernel.*:Softmax.*' setarch --addr-no-randomize \
  ctest --test-dir build/tsan --output-on-failure -R '^(kernels|nn|train|table)$'
