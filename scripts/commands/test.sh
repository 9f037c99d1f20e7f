# ./run test [NAME...]: runs the named stages or test folders, or else every stage.
# A stage is a file, scripts/stages/NN-NAME.sh, whose first line says what it checks. Those below 50
# share build/dev and build/venv. The others use neither, so they run beside them.

cd "$root"

# files PATTERN...: the project's files that match, with new ones that Git does not ignore.
files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while IFS= read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

stage_names() { basename -s .sh "$@" | cut -d- -f2-; }

list_stages() {
  echo "Usage: ./run test [NAME...]. With no name, every stage runs:"
  for script in scripts/stages/*.sh; do
    printf '  %-14s%s\n' "$(stage_names "$script")" "$(sed -n '1s/^# //p' "$script")"
  done
  echo "The name of a folder in tests/, such as nn, builds and runs only the tests there."
}

for name; do
  if [[ $name == --help || $name == -h ]]; then
    list_stages
    exit
  elif ! compgen -G "scripts/stages/??-$name.sh" >/dev/null && [[ ! -d tests/$name ]]; then
    say "There is no stage or test folder named $name."
    list_stages >&2
    exit 2
  fi
done

logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# run_stages LANE NAME...: runs them in turn, and notes how each went in $logs/LANE.
run_stages() {
  local name started verdict
  for name in "${@:2}"; do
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
    case $? in 0) verdict=passed ;; *) verdict=FAILED ;; esac
    set -e
    printf '%-14s%s in %d s\n' "$name" "$verdict" $((SECONDS - started)) >>"$logs/$1"
  done
}

if (($# > 0)); then
  run_stages first "$@"
else
  mapfile -t first < <(stage_names scripts/stages/[0-4]*.sh)
  mapfile -t second < <(stage_names scripts/stages/[5-9]*.sh)
  say "Meanwhile, with their output at the end: ${second[*]}"
  # A pipeline, so that Ctrl-C stops both lanes. The first has long stretches that use one core, so
  # it gets priority, and the second fills the cores that it leaves idle.
  {
    renice -n 5 -p $BASHPID >/dev/null || true
    run_stages second "${second[@]}" &>"$logs/output"
  } | { run_stages first "${first[@]}" </dev/null; }
  cat "$logs/output"
fi
echo
touch "$logs/second"
cat "$logs/first" "$logs/second"
! grep -q FAILED "$logs/first" "$logs/second"
