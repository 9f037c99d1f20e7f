# The command as we ship it, on an x86 processor without AVX, under qemu-user
if [[ $(uname -sm) != "Linux x86_64" ]]; then
  say "This stage needs Linux on x86."
  return
fi
need qemu-user
build release moonlet_cli
qemu-x86_64 -cpu Nehalem build/release/moonlet train --epochs 5 -o build/release/old-cpu.moonlet
