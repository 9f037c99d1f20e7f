# The NEON kernels, under qemu-user
if [[ $(uname -m) == aarch64 || $(uname -m) == arm64 ]]; then
  say "This machine has NEON, which the other stages test."
  return
fi
need g++-aarch64-linux-gnu qemu-user "${build_packages[@]}"

# Unpacks Debian's arm64 libraries under build/, so that the system gains no second architecture.
unpack_libraries() {
  local work=$root/build/arm64-packages
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o Dir::State::Status=/dev/null
    -o "APT::Sandbox::User=$(id -un)")
  local runtime
  runtime=$(dpkg-query -Wf '${Depends}' libhwy-dev | grep -om1 '^libhwy[0-9a-z]*') || return
  mkdir -p "$work/lists/partial" "$work/cache" && cd "$work" || return
  "${apt[@]}" update || true # a third party's source may have no arm64
  "${apt[@]}" download libhwy-dev "$runtime" "${test_packages[@]}" || return
  for package in *.deb; do dpkg -x "$package" root || return; done
  mv root "$root/build/arm64-root" && rm -r "$work"
}
if [[ ! -d build/arm64-root ]]; then
  say "Unpacking Highway, GoogleTest and RapidCheck for arm64 into build/arm64-root"
  (unpack_libraries) || say "This system's package sources lack them, so CMake will fetch them."
fi
test_folder arm64 kernels
# That CPU lacks the dot-product instructions.
qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu build/arm64/tests/kernels_tests \
  --gtest_brief=1 --gtest_filter='Narrow.*'
