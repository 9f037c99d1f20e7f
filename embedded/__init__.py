"""Moonlet on microcontrollers: the emulator rig, and the packages for their toolchains."""
