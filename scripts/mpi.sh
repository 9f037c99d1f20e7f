# Open MPI, for the command, the tests and the benchmark.

# build_with_mpi PRESET [TARGET...]: the command with its twin for MPI, and those targets.
build_with_mpi() {
  need openmpi-bin libopenmpi-dev
  [[ -x $root/build/$1/moonlet-mpi ]] || rm -f "$root/build/$1/configured-with"
  build "$1" moonlet_cli
  [[ -x $root/build/$1/moonlet-mpi ]] || die "CMake found no MPI. Put its mpicxx on the PATH."
  (($# == 1)) || build "$@"
}

# Lets mpirun start more ranks than there are cores, even as root, and keeps them to loopback.
keep_mpi_local() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1
  export OMPI_MCA_pml=ob1 OMPI_MCA_osc=sm OMPI_MCA_btl=self,vader
  export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
}
