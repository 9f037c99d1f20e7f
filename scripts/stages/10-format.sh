# C and C++ are formatted (fix with clang-format-14 -i), includes go one way, and folders are small
need git clang-format-14 python3
files '*.cpp' '*.hpp' '*.c' '*.h' | xargs clang-format-14 --dry-run --Werror
python3 -m unittest discover --quiet --start-directory tests/layout
python3 scripts/layout.py
