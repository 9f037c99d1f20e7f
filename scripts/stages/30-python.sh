# The Python package, built on the library of the unit tests, against scikit-learn and the command
need python3-dev
use_python tests/python/requirements.txt
build_python dev
PYTHONPATH=build/dev/python MOONLET_COMMAND=$root/build/dev/moonlet "$python" -m pytest -q tests/python
