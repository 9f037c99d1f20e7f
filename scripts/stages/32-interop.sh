# Round trips with the real PyTorch, scikit-learn and ONNX Runtime, and the C interface
need python3-dev
use_python tests/python/requirements.txt tests/interop/requirements.txt
build_python dev
compile dev moonlet_c
PYTHONPATH=build/dev/python MOONLET_COMMAND=$root/build/dev/moonlet "$python" -m pytest -q tests/interop
