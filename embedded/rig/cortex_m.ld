/* The rig defines code_start and ram_bytes for each chip. */
ENTRY(reset)
SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .text code_start : { *(.text*) *(.rodata*) *(.ARM.extab*) }
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; }
  .init_array : {
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    __init_array_end = .;
  }
  data_image = ALIGN(16);
  .data 0x20000000 : AT(data_image) { data_start = .; *(.data*) data_end = .; }
  .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; }
  end = ALIGN(8);
  stack_start = 0x20000000 + ram_bytes;
  stack_limit = stack_start - 64K;
  ASSERT(end <= stack_limit, "the program's variables do not fit in RAM")
}
