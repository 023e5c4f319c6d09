#!/usr/bin/env bash
# For an engineer: start this in a repository at six, and open report.html at nine.
#
#   overnight.sh --model anthropic/claude-haiku-4-5 --max-cost 20 --workers 4
#
# Its flags go to `gskill evolve`. Run it again to go on with a run that was stopped.
set -euo pipefail
run=${RUN:-.gskill/runs/overnight}

[[ -f gskill.yaml ]] || gskill init
[[ -s .gskill/tasks.json ]] || gskill tasks synth --count "${TASKS:-100}"

# A run that stops early still has something to report.
trap 'gskill report "$run" --output report.html' EXIT
if gskill status "$run" >/dev/null 2>&1; then
  gskill resume "$run"
else
  gskill evolve --max-time 12h --run-dir "$run" --yes "$@"
fi
