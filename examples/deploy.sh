#!/usr/bin/env bash
# For a deploy script: commit a run's skill on a new branch, only if the sealed test says `improved`.
#
#   deploy.sh RUN [HOST] >pull-request.md
#
# Run it at the root of the repository. It prints the report, as the text of a pull request.
# It exits 1 where the verdict is weaker, and 2 or more where something is wrong.
set -euo pipefail
run=${1:?Usage: deploy.sh RUN [HOST]}
host=${2:-claude}

field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }

exported=$(gskill export "$run" --host "$host" --require improved --json)
skill=$(field path <<<"$exported")
digest=$(gskill status "$run" --json | field best_digest)
branch=skill/$(basename "$skill")-${digest:0:8}
files=("$skill" "$skill.gskill.json")

git add -- "${files[@]}"
if git diff --cached --quiet -- "${files[@]}"; then
  echo "That skill is deployed already." >&2
  exit 0
fi
git switch --quiet --create "$branch"
git commit --quiet --message "Update the skill $(basename "$skill")" -- "${files[@]}"
echo "Committed on the branch $branch." >&2
gskill report "$run" --format md
