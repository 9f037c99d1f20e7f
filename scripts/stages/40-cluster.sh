# Training under mpirun, on 2 and 3 ranks, through shared memory and over TCP on loopback
use_python tests/cluster/requirements.txt
build_with_mpi dev mpi_tests
keep_mpi_local
MOONLET_COMMAND=$root/build/dev/moonlet "$python" -m pytest -q tests/cluster
