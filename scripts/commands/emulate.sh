# ./run emulate [--chip NAME] SOURCE...: builds a program for a microcontroller, and runs it in QEMU.

need python3 "${arm_packages[@]}"
if [[ $* == *rv32imc* ]]; then need "${riscv_packages[@]}"; fi
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
exec python3 -m embedded.emulate "$@"
