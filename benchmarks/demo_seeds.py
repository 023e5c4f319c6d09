"""`gskill demo` with the embedded model on seeds 0 to 4, as a Markdown table."""

import json
import subprocess
import sys
import tempfile
import time


def main(seeds):
    print("| seed | held out | sealed test | verdict | rules | rollouts | time |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            started = time.monotonic()
            command = [sys.executable, "-m", "gskill", "demo", "--seed", seed, "--json"]
            run = json.loads(subprocess.check_output(command, cwd=folder))
            minutes = (time.monotonic() - started) / 60
            rates = [
                f"{run['baseline'][split]:.0%} → {run['best'][split]:.0%}"
                if run["best"][split] is not None
                else "not scored"
                for split in ("val", "test")
            ]
            cells = [seed, *rates, run["verdict"], len(run["rules"]), run["rollouts"]]
            print("|", " | ".join(map(str, cells)), f"| {minutes:.1f} min |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or "01234")
