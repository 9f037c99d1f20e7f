# Feed-forward blocks from Hugging Face checkpoints, against transformers
need python3-dev
use_python tests/python/requirements.txt tests/checkpoints/requirements.txt
build_python dev
PYTHONPATH=build/dev/python MOONLET_COMMAND=$root/build/dev/moonlet \
  "$python" -m pytest -q -rs tests/checkpoints
