# ./run bench [FOLDER] [ARGUMENT...]: runs bench/FOLDER, which is bench/speed unless one is named.

benchmark=speed
if [[ $# -gt 0 && -f $root/bench/$1/__main__.py ]]; then
  benchmark=$1
  shift
fi
folder=$root/bench/$benchmark

# A folder may list Debian packages in packages.txt, and Python ones in requirements.txt.
if [[ -f $folder/packages.txt ]]; then
  read -rd '' -a packages <"$folder/packages.txt" || true
  need "${packages[@]}"
fi
use_python
if [[ -f $folder/requirements.txt ]]; then use_python "$folder/requirements.txt"; fi

# The speed benchmark builds only what the chosen workloads need.
if [[ $benchmark == speed ]]; then configure "$product"; else build "$product" moonlet_cli; fi
if [[ $benchmark == cluster ]]; then
  build_with_mpi "$product" cluster_driver
  keep_mpi_local
fi
if [[ $benchmark =~ ^(python|features)$ ]]; then build_python "$product"; fi
if [[ $benchmark == features ]]; then compile "$product" features_driver; fi

export MOONLET_BUILD=$root/build/$product
export MOONLET_COMMAND=$MOONLET_BUILD/moonlet
export PYTHONPATH=$root:$MOONLET_BUILD/python${PYTHONPATH:+:$PYTHONPATH}
exec "$python" -m "bench.$benchmark" "$@"
