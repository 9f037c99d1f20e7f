# The types in the pages' JavaScript, and the playground and reports in Chromium
need node-typescript chromium
tsc --project src/moonlet/report/page
tsc --project playground/page
use_python tests/pages/requirements.txt
source scripts/commands/playground.sh
build dev moonlet_cli
MOONLET_COMMAND=$root/build/dev/moonlet "$python" -m pytest -q tests/pages
