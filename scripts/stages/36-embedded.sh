# Exported C, training and the firmware packages, on emulated Cortex-M and RISC-V chips
need gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib qemu-system-arm \
  gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf qemu-system-misc arduino-builder
use_python tests/embedded/requirements.txt
build dev moonlet_cli
MOONLET_COMMAND=$root/build/dev/moonlet "$python" -m pytest -q tests/embedded
