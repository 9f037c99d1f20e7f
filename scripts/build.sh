# Configuring, building and testing CMake presets. Build output goes to standard error.

# The preset behind `./run ARGS` and `./run bench`.
product=${MOONLET_PRESET:-release}

# How many programs run at once: compilers, clang-tidy and tests.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# configure PRESET [OPTION...]: does nothing if the last call had the same presets and options.
configure() {
  local preset=$1 folder=$root/build/$1
  shift
  local options=("-DMOONLET_WERROR=${MOONLET_WERROR:-OFF}" "$@")
  need "${build_packages[@]}"
  [[ $preset != ?san ]] || need clang libclang-rt-dev
  [[ $preset =~ ^(release|wasm)$ && $# == 0 ]] || need "${test_packages[@]}" ccache mold
  local stamp=$folder/configured-with wanted="$root ${options[*]}" log
  [[ $stamp -nt $root/CMakePresets.json && $(<"$stamp") == "$wanted" ]] && return
  has cmake && has ninja || die "CMake 3.22 or newer, Ninja and a C++20 compiler are needed."
  say "Configuring build/$preset"
  # A cache remembers its folder, so one from a checkout that has moved cannot be used.
  [[ ! -f $stamp || $(<"$stamp") == "$root -D"* ]] || rm -f "$folder/CMakeCache.txt"
  log=$(cmake -S "$root" --preset "$preset" "${options[@]}" 2>&1 </dev/null) || die "$log"
  echo "$wanted" >"$stamp"
}

# compile PRESET [TARGET...]: prints nothing when there is nothing to do.
compile() {
  local preset=$1 line shown=""
  shift
  cmake --build "$root/build/$preset" --target "${@:-all}" </dev/null 2>&1 | {
    while IFS= read -r line; do
      case $line in
        *"Re-checking globbed"* | *"no work to do"* | *"Re-running CMake"* | "-- "*) ;;
        \[[0-9]*/*\]*)
          [[ -t 2 ]] && printf '\r\033[KBuilding %s' "${line%% *}" && shown=yes
          [[ $shown ]] || { echo "Building in build/$preset" && shown=once; }
          ;;
        *) echo "$line" ;;
      esac
    done
    [[ $shown != yes ]] || printf '\r\033[K'
  } >&2
}

# build PRESET [TARGET...]: both steps.
build() { in_turn "$1" configure_and_compile "$@"; }

configure_and_compile() {
  configure "$1"
  compile "$@"
}

# test_folder PRESET FOLDER: builds and runs the tests in tests/FOLDER.
test_folder() {
  build "$1" "$2_tests"
  run_tests "$1" -R "^$2(/|\$)"
}

# run_tests PRESET [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$root/build/$1" --output-on-failure --no-tests=error \
    --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" "${@:2}"
}
