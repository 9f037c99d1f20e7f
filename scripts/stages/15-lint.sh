# ruff and mypy on the Python code, and ShellCheck on these scripts
need git shellcheck
use_python scripts/requirements.txt
"$python" -m ruff format --check --quiet .
"$python" -m ruff check --quiet .
files '*.py' '*.pyi' ':!tests/' ':!*/tests/*' | xargs "$python" -m mypy
files run .ci/run '*.sh' | xargs shellcheck
