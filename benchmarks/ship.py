"""How often `gskill eval` says `ship`, where a skill does nothing and where it helps. Simulated.

python -m benchmarks.ship --seeds 1000
"""

import argparse
from random import Random

from gskill.evaluate.report.verdict import verdict_by_rates
from gskill.experiment.results import PairedResult, compare_scores

CASES = (1, 2, 3, 4, 5, 7, 10)
RUNS = (1, 2, 3, 5)
# A skill that does nothing is tried at each of these pass rates, with one check a case and with
# three. The worst is reported.
IDLE_RATES = (0.5, 0.7, 0.85)
CHECKS = (1, 3)


def share_shipped(seeds, cases, runs, checks, before, after):
    rng = Random(f"{cases} {runs} {checks} {before}")

    def score(rate):
        return sum(rng.random() < rate for _ in range(checks)) / checks

    shipped = 0
    for _ in range(seeds):
        pairs = [
            PairedResult(str(case), score(before), score(after))
            for case in range(cases)
            for _ in range(runs)
        ]
        shipped += verdict_by_rates(compare_scores(pairs), None).word == "ship"
    return shipped / seeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    seeds = parser.parse_args().seeds
    print("False `ship`, by cases (rows) and runs", *RUNS)
    for cases in CASES:
        worst = [
            max(
                share_shipped(seeds, cases, runs, checks, rate, rate)
                for rate in IDLE_RATES
                for checks in CHECKS
            )
            for runs in RUNS
        ]
        print(f"{cases:3}", *(f"{share:6.1%}" for share in worst))
    true = share_shipped(10 * seeds, 3, 3, 1, 0.2, 0.95)
    print(f"True `ship`, where 3 cases run 3 times rise from 20% to 95%: {true:.1%}")


if __name__ == "__main__":
    main()
