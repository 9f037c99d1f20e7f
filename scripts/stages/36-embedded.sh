# Exported C, training and the firmware packages, on emulated Cortex-M and RISC-V chips
need "${arm_packages[@]}" "${riscv_packages[@]}" arduino-builder
use_python tests/embedded/requirements.txt
build dev moonlet_cli
MOONLET_COMMAND=$root/build/dev/moonlet "$python" -m pytest -q tests/embedded
