# clang-tidy, on the files whose objects have changed since they last passed
need clang-tidy python3
build dev
build portable
python3 scripts/tidy.py build/dev build/portable
