# ./run firmware [-o FOLDER] [--url URL]: writes the packages for ESP-IDF, Arduino and PlatformIO.

need python3
build "$product" moonlet_cli
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
exec python3 -m embedded.package --command "$root/build/$product/moonlet" "$@"
