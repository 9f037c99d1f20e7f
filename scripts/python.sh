# The Python environment of the linters and benchmarks.

# use_python [REQUIREMENTS_FILE...]: sets $python to an interpreter that has these requirements.
# MOONLET_PYTHON names one that you have prepared; otherwise it is build/venv's.
use_python() {
  python=${MOONLET_PYTHON:-$root/build/venv/bin/python}
  [[ -z ${MOONLET_PYTHON:-} ]] || return 0
  if [[ ! -x $root/build/venv/bin/pip ]]; then
    need python3 python3-venv
    python3 -m venv "$root/build/venv"
  fi
  local file stamp
  for file; do
    stamp=$root/build/venv/installed-$(cksum <"$file" | cut -d' ' -f1)
    [[ ! -f $stamp ]] || continue
    say "Installing into build/venv: $(sed 's/#.*//' "$file" | tr -s '\n' ' ')"
    # Python compiles the few modules that get imported, of the tens of thousands.
    "$python" -m pip install --quiet --no-compile --requirement "$file" </dev/null >&2
    touch "$stamp"
  done
}

# build_python PRESET: builds the command, and the package for $python in build/PRESET/python.
build_python() {
  build "$1" moonlet_cli
  cmake -S "$root" -B "$root/build/$1" -DMOONLET_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$python" >/dev/null
  compile "$1" moonlet_python
}
