# The manual's code blocks and links, the man page and the completions, from an installed copy
need python3-dev make pkgconf man-db groff-base zsh fish "${arm_packages[@]}"
use_python tests/{python,interop,docs}/requirements.txt
build_with_mpi dev
keep_mpi_local
build_python dev
compile dev moonlet moonlet_c
MOONLET_PRESET=dev PYTHONPATH=$root/build/dev/python "$python" -m pytest -q tests/docs
