# ./run cluster: installs Open MPI, and builds a command that mpirun can start.

build_with_mpi "$product"
say "Next: mpirun -n 2 $root/build/$product/moonlet train"
