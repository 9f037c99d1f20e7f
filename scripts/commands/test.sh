# ./run test [NAME...]: runs the named stages or test folders, or else every stage.
# A stage is a file, scripts/stages/NN-NAME.sh, whose first line says what it checks.

cd "$root"

# files PATTERN...: the project's files that match, with new ones that Git does not ignore.
files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while IFS= read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

stage_name() { basename "$1" .sh | cut -d- -f2-; }

list_stages() {
  echo "Usage: ./run test [NAME...]. With no name, every stage runs:"
  for script in scripts/stages/*.sh; do
    printf '  %-10s%s\n' "$(stage_name "$script")" "$(sed -n '1s/^# //p' "$script")"
  done
  echo "The name of a folder in tests/, such as nn, builds and runs only the tests there."
}

names=("$@")
if [[ $# == 0 ]]; then
  for script in scripts/stages/*.sh; do names+=("$(stage_name "$script")"); done
fi
for name in "${names[@]}"; do
  if [[ $name == --help || $name == -h ]]; then
    list_stages
    exit
  elif ! compgen -G "scripts/stages/??-$name.sh" >/dev/null && [[ ! -d tests/$name ]]; then
    say "There is no stage or test folder named $name."
    list_stages >&2
    exit 2
  fi
done

summary=() failed=0
for name in "${names[@]}"; do
  echo "== $name"
  started=$SECONDS
  # Not inside an `if`, where the shell would ignore a failure in the middle of a stage.
  set +e
  (
    set -e
    if script=$(compgen -G "scripts/stages/??-$name.sh"); then
      source "$script"
    else
      test_folder dev "$name"
    fi
  )
  status=$?
  set -e
  verdict=passed
  if ((status != 0)); then verdict=FAILED failed=1; fi
  summary+=("$(printf '%-10s%s in %d s' "$name" "$verdict" $((SECONDS - started)))")
done
printf '%s\n' "" "${summary[@]}"
exit "$failed"
