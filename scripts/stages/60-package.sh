# The installed command, and an outside CMake project built against the installed library
build release moonlet moonlet_cli moonlet_c
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install build/release --prefix "$scratch/prefix" >/dev/null
cmake -S tests/package -B "$scratch/build" -G Ninja "-DCMAKE_PREFIX_PATH=$scratch/prefix" >/dev/null
cmake --build "$scratch/build"
cd "$scratch"
prefix/bin/moonlet train -o iris.moonlet
build/outside iris.moonlet
build/outside_c iris.moonlet
build/without_exceptions

if grep -rnE '#include [<"](hwy|fmt|nlohmann|CLI|date|fast_float|utf8proc|zlib|protozero)' prefix/include; then
  die "An installed header includes another library's."
fi
