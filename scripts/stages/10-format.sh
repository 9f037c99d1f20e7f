# C and C++ are formatted (fix with clang-format-14 -i), and includes go one way
need git clang-format-14
files '*.cpp' '*.hpp' '*.c' '*.h' | xargs clang-format-14 --dry-run --Werror

later=(base kernels nn train mpi io table graph columns tasks model assess fit formats report)
while ((${#later[@]} > 1)); do
  folder=src/moonlet/${later[0]}
  later=("${later[@]:1}")
  if grep -rsnE "#include [\"<]moonlet/($(IFS='|' && echo "${later[*]}"))/" "$folder"; then
    die "$folder may include none of: ${later[*]}"
  fi
done
