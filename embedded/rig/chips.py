"""The emulated chips: how to compile for each, and how to start it."""

from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
LINKING = "-Wl,--gc-sections,--wrap=malloc,--wrap=calloc,--wrap=realloc"


@dataclass(frozen=True)
class Chip:
    name: str
    tools: str  # The prefix of gcc, g++, nm and size.
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    support: Path
    emulator: tuple[str, ...]


def _cortex_m(name: str, flags: str, machine: str, megahertz: int, code_start: int = 0x100) -> Chip:
    # With shift=7 an instruction takes 128 ns, so SysTick advances by more than one for each.
    return Chip(
        name,
        "arm-none-eabi-",
        (*flags.split(), "-mthumb", "--specs=nano.specs", f"-DTICKS_PER_1000={128 * megahertz}"),
        (
            LINKING,
            "--specs=rdimon.specs",
            "-nostartfiles",
            f"-Wl,--defsym=code_start={code_start},--defsym=ram_bytes=512K,--no-warn-rwx-segments",
            f"-T{HERE / 'cortex_m.ld'}",
        ),
        HERE / "cortex_m.c",
        ("qemu-system-arm", "-icount", "shift=7", "-machine", *machine.split()),
    )


# The micro:bit gets as much memory as the others, so that every test program fits every chip.
M0 = _cortex_m(
    "m0",
    "-mcpu=cortex-m0",
    "microbit -global nrf51-soc.sram-size=0x80000 -global nrf51-soc.flash-size=0x200000",
    16,
)
M4F = _cortex_m("m4f", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", "mps2-an386", 25)
M55 = _cortex_m("m55", "-mcpu=cortex-m55 -mfloat-abi=hard", "mps3-an547", 32, 0x01000000)
RV32IMC = Chip(
    "rv32imc",
    "riscv64-unknown-elf-",
    ("-march=rv32imc", "-mabi=ilp32", "--specs=picolibc.specs"),
    (
        LINKING,
        "--oslib=semihost",
        "--crt0=semihost",
        "-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=4M",
        "-Wl,--defsym=__ram=0x80400000,--defsym=__ram_size=512K,--defsym=__stack_size=64K",
    ),
    HERE / "riscv.c",
    ("qemu-system-riscv32", "-icount", "shift=0", "-machine", "virt", "-bios", "none"),
)

CHIPS = (M0, M4F, M55, RV32IMC)
