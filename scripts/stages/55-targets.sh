# The kernels as we ship them, on every SIMD target that this CPU has
configure release -DMOONLET_BUILD_TESTS=ON
compile release kernels_tests
run_tests release -R '^kernels$'
