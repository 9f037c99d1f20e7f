# System packages, by their Debian names.

build_packages=(g++ cmake ninja-build git ca-certificates libhwy-dev libfmt-dev nlohmann-json3-dev
  libcli11-dev libfast-float-dev libhowardhinnant-date-dev libutf8proc-dev zlib1g-dev libprotozero-dev
  libjs-chart.js)
wasm_packages=(clang lld llvm wasi-libc libc++-dev-wasm32 libclang-rt-dev-wasm32)
arm_packages=(gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib qemu-system-arm)
riscv_packages=(gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf qemu-system-misc)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev)

say() { echo "$*" >&2; }
die() { say "$*" && exit 1; }
has() { command -v "$1" >/dev/null; }

# in_turn NAME COMMAND...: waits for any other `./run` that is at work under this name.
in_turn() {
  mkdir -p "$root/build"
  (
    if has flock; then flock 9; fi
    "${@:2}"
  ) 9>"$root/build/$1.lock"
}

# need PACKAGE...: installs those that are missing, and says so first.
need() { in_turn packages install_missing "$@"; }

install_missing() {
  # Packages that this system cannot give us are mentioned once. CMake fetches such libraries.
  local passed_over=$root/build/packages-passed-over
  local known package missing=() available=()
  known=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null |
    sed -n 's/^installed //p' || true; cat "$passed_over" 2>/dev/null || true)
  for package; do
    [[ $'\n'$known$'\n' == *$'\n'$package$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ! has apt-get; then
    say "This is not Debian or Ubuntu. Install your system's equivalents of: ${missing[*]}"
    printf '%s\n' "${missing[@]}" >>"$passed_over"
    return
  fi

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    has sudo || die "Some packages are missing. As root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing with apt-get: ${missing[*]}"
  "${apt[@]}" update </dev/null >&2 || say "Some package lists could not be updated; going on."
  apt-cache show g++ &>/dev/null || die "apt-get has no package lists. Check the network, and retry."
  for package in "${missing[@]}"; do
    if [[ $(apt-cache policy "$package") ]]; then
      available+=("$package")
    else
      say "This system has no package $package; going on without it."
      echo "$package" >>"$passed_over"
    fi
  done
  ((${#available[@]})) || return 0
  "${apt[@]}" install -y --no-install-recommends "${available[@]}" </dev/null >/dev/null
}
