import itertools
from math import comb
from random import Random

import pytest

from gskill.experiment.objective import HigherScore
from gskill.experiment.results import PairedResult
from gskill.experiment.stats.proof import mean_interval, sign_flip_p_value
from gskill.experiment.stats.scores import compare, paired_interval


@pytest.mark.parametrize(("fixed", "broken"), [(4, 0), (5, 0), (7, 1), (10, 3), (3, 3), (0, 2)])
def test_binary_scores_get_mcnemars_exact_p(fixed, broken):
    n = fixed + broken
    expected = sum(comb(n, k) for k in range(fixed, n + 1)) / 2**n
    assert sign_flip_p_value([1] * fixed + [-1] * broken + [0] * 9) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_fractional_scores_match_counting_every_sign_pattern(seed):
    rng = Random(seed)
    hundredths = [100, *(rng.choice([-1, 1]) * rng.randint(1, 99) for _ in range(8))]
    patterns = itertools.product([-1, 1], repeat=len(hundredths))
    sums = [sum(s * abs(h) for s, h in zip(p, hundredths, strict=True)) for p in patterns]
    expected = sum(total >= sum(hundredths) for total in sums) / len(sums)
    assert sign_flip_p_value([h / 100 for h in hundredths]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [([1] * 5, "improved"), ([1] * 4, "inconclusive"), ([1, -1], "no_improvement")],
)
def test_verdicts(differences, verdict):
    pairs = [(str(i), max(0, -d), max(0, d)) for i, d in enumerate(differences)]
    assert HigherScore().verdict([PairedResult(*pair) for pair in pairs]) == verdict


def test_repeats_are_evidence_and_give_their_task_no_more_weight():
    scores = compare([("a", 0, 1)] * 5 + [("b", 1, 1)])
    assert (scores.tasks, scores.pairs, scores.before) == (2, 6, 0.5)
    assert scores.p_value == 1 / 32


def test_a_higher_mean_does_not_hide_broken_tasks():
    scores = compare([("a", 0, 1), ("b", 0, 1), ("c", 1, 0), ("d", 1, 1)])
    assert (scores.fixed, scores.broken) == (["a", "b"], ["c"])


def test_the_interval_excludes_zero_only_where_the_exact_test_does():
    assert paired_interval([1] * 4)[0] == 0
    assert paired_interval([-1] * 4)[1] == 0
    assert paired_interval([1] * 9)[0] > 0


@pytest.mark.parametrize(("tasks", "up", "down"), [(8, 0.3, 0.1), (20, 0.1, 0.1), (60, 0.4, 0.05)])
def test_the_interval_covers_the_truth(tasks, up, down):
    rng = Random(0)
    samples = [rng.choices([1, -1, 0], [up, down, 1 - up - down], k=tasks) for _ in range(1000)]
    covered = sum(low <= up - down <= high for low, high in map(paired_interval, samples))
    assert covered >= 880


def test_students_interval():
    assert mean_interval([1.0]) is None
    assert mean_interval([1, 2, 3], 0.025) == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)
    assert mean_interval([0, 1] * 15, 0.025)[1] == pytest.approx(0.5 + 2.045 * 0.09285, abs=1e-3)


def test_rounding_noise_does_not_narrow_the_interval():
    noisy = compare([("a", 0.3, 0.1 + 0.2), ("b", 1, 1)])
    assert noisy.interval == pytest.approx(paired_interval([0, 0]))
