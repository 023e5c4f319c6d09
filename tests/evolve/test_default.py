from collections import Counter
from random import Random
from statistics import fmean

import pytest

import gskill
from gskill.core.evidence import ProposalBrief
from gskill.core.progress import Progress
from gskill.core.rollout import AgentOutcome
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.evolve.compare import compare_in_simulation
from gskill.evolve.optimizers.failures.lineage import Lineage, Population
from gskill.evolve.optimizers.failures.odds import ScoreTally
from gskill.evolve.optimizers.registry import optimizer_named
from gskill.evolve.own_tasks import begin_or_match, splits_of
from gskill.evolve.report.rules import rules_of
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.search.driver import Search, run_search
from gskill.evolve.simulation.weak import WeakShape
from gskill.journal.journal import Journal
from tests.support import toy


def text_of(result):
    return result.best.text("SKILL.md")


@pytest.mark.parametrize(
    "shape",
    [
        WeakShape(),
        WeakShape(form="prose", spread=0.1),
        WeakShape(form="files", hints=True, train=40),
    ],
    ids=["bullets", "prose with fractional scores", "several files"],
)
def test_it_beats_one_edit_and_a_gate(shape):
    ours, greedy = compare_in_simulation(["gskill", "greedy"], 6, 300, None, Progress(), shape)
    assert ours.lift > max(0.22, 1.5 * greedy.lift)


def test_a_sweep_that_cannot_take_rules_out_of_one_paragraph_prunes_none():
    prose = WeakShape(form="prose", spread=0.1)
    (row,) = compare_in_simulation(["gskill"], 1, 1200, None, Progress(), prose, first_seed=111)
    assert row.lift > 0.3


def test_small_exact_gains_are_found():
    def evaluate(skill, task):
        return gskill.Outcome(0.6 + 0.03 * toy.evaluate(skill, task).score)

    assert all(word in text_of(toy.optimize(evaluate=evaluate)) for word in toy.WORDS)


def test_where_no_edit_can_help_it_seldom_claims_to_have_improved():
    def verdict(seed):
        rng = Random(seed)
        return toy.optimize(
            test=toy.tasks("test", 20),
            evaluate=lambda *_: gskill.Outcome(rng.random() < 0.5),
            propose=lambda *_: toy.append(f"- Rule {rng.random()}."),
            max_rollouts=150,
            seed=seed,
        ).verdict

    assert Counter(map(verdict, range(40)))["improved"] <= 2


def test_an_edit_that_does_not_work_is_dropped_and_shown_to_the_next_reflection():
    def propose(skill, evidence):
        told = any("Try harder" in edit.change for edit in evidence.rejected)
        return toy.propose(skill, evidence) if told else toy.append("- Try harder.")

    text = text_of(toy.optimize(propose=propose))
    assert all(word in text for word in toy.WORDS) and "harder" not in text


def test_a_rule_that_a_later_one_makes_redundant_is_pruned():
    replies = []

    def evaluate(skill, task):
        memorized = f"Case {task['split']}-{task['n']}." in skill.text("SKILL.md")
        return gskill.Outcome(1.0) if memorized else toy.evaluate(skill, task)

    def propose(skill, evidence):
        replies.append(evidence[0].task["n"])
        memorize = toy.append(f"- Case train-{evidence[0].task['n']}.")
        return memorize if len(replies) <= 2 else toy.propose(skill, evidence)

    text = text_of(toy.optimize(evaluate=evaluate, propose=propose, max_rollouts=400))
    assert all(word in text for word in toy.WORDS) and "Case" not in text


def test_of_two_rules_that_say_the_same_one_stays():
    result = toy.optimize(
        train=toy.tasks("train", 40),
        propose=lambda _, given: toy.append(
            f"- Mind {given[0].task['needs']} {given[0].task['n']}."
        ),
        workers=4,
        max_rollouts=800,
    )
    assert [text_of(result).count(word) for word in toy.WORDS] == [1, 1, 1, 1]


def test_an_edit_that_breaks_other_tasks_lives_apart_until_it_is_mended(tmp_path):
    """The rule for `alpha` breaks every task that needs nothing, unless a caveat follows it."""

    def evaluate(skill, task):
        text = skill.text("SKILL.md")
        if not task["needs"]:
            return gskill.Outcome("alpha" not in text or "caveat" in text)
        return toy.evaluate(skill, task)

    def propose(skill, evidence):
        return toy.append(f"- Mind {evidence[0].task['needs'] or 'the caveat'}.")

    def tasks(split):
        return toy.tasks(split, 10, ["alpha", "bravo", *[""] * 8])

    splits = {split: tasks(split) for split in ("train", "val", "test")}
    outcomes = [
        toy.optimize(
            **splits,
            evaluate=evaluate,
            propose=propose,
            max_rollouts=400,
            seed=seed,
            run_dir=tmp_path / str(seed),
        )
        for seed in range(4)
    ]
    assert all(
        word in text_of(result) for result in outcomes for word in ("alpha", "bravo", "caveat")
    )
    fates = {e["fate"] for seed in range(4) for e in toy.events(tmp_path / str(seed), "lesson")}
    assert "set apart" in fates


def test_like_failures_are_reflected_on_together():
    def evaluate(skill, task):
        return gskill.Outcome(toy.evaluate(skill, task).score, f"It failed: no {task['needs']}.")

    replies = iter(range(1000))
    propose = toy.counted(lambda *_: toy.append(f"- Useless {next(replies)}."))
    toy.optimize(evaluate=evaluate, propose=propose, max_rollouts=300)
    groups = [[item.task["needs"] for item in given] for _, given in propose.calls]
    assert any(len(group) > 1 for group in groups)
    assert all(len(set(group)) == 1 for group in groups[-20:])


def test_it_stops_spending_when_every_task_passes():
    result = toy.optimize(evaluate=lambda *_: gskill.Outcome(1), test=None, max_rollouts=5000)
    assert result.rollouts <= 3 * 12


def test_a_task_that_nothing_fixes_does_not_take_all_the_reflections():
    hopeless = {"split": "train", "n": 99, "needs": "never"}

    def evaluate(skill, task):
        return gskill.Outcome(0) if task == hopeless else toy.evaluate(skill, task)

    for seed in range(5):
        train = [hopeless, *toy.tasks("train", 4)]
        result = toy.optimize(train=train, evaluate=evaluate, max_proposals=14, seed=seed)
        assert all(word in text_of(result) for word in toy.WORDS)


def run_with(proposer, evaluate, words=toy.WORDS):
    splits = splits_of(*(toy.tasks(split, 20, words) for split in ("train", "val", "test")))
    scoring = Scoring(lambda skill, task, *_: evaluate(skill, task.value), deterministic=True)
    search = Search(toy.start(), splits, scoring, proposer, optimizer_named("gskill"), Budget(450))
    begin_or_match(journal := Journal(), search, "")
    run_search(search, journal)
    return SearchSummary(journal)


class Editor:
    goals = ("improve", "consolidate")

    def __init__(self, shortened=""):
        self.shortened, self.briefs = shortened, []

    def propose(self, skill, brief: ProposalBrief, meter):
        self.briefs.append(brief)
        if brief.goal == "improve":
            return toy.propose(skill, brief.evidence)
        return toy.edits({"path": "SKILL.md", "content": toy.HEADER + self.shortened})


@pytest.mark.parametrize(("dropped", "rules"), [(0, 1), (1, 10)])
def test_a_grown_skill_is_consolidated_only_if_nothing_is_lost(dropped, rules):
    words = [f"word{letter}" for letter in "abcdefghij"]
    summary = run_with(Editor(" ".join(words[dropped:])), toy.evaluate, words)
    assert (summary.test.after, len(rules_of(summary))) == (1, rules)


def test_every_rule_has_its_evidence():
    for rule in rules_of(run_with(Editor(), toy.evaluate)):
        assert "1 of 1 with it, 0 of 1 without" in rule.evidence


@pytest.mark.parametrize("loaded", [True, False, None])
def test_the_proposer_hears_when_the_host_seldom_loads_the_skill(loaded):
    editor = Editor()
    run_with(editor, lambda *given: AgentOutcome(toy.evaluate(*given).score, skill_loaded=loaded))
    assert {brief.seldom_loaded for brief in editor.briefs} == {loaded is False}


def test_a_search_whose_skill_was_never_opened_says_so():
    note = toy.optimize(evaluate=lambda *_: AgentOutcome(0.0, skill_loaded=False)).note
    assert note.startswith("The agent opened the skill in 0 of")


def lineage(scores, tokens=100):
    made = Lineage(toy.start(f"{scores}{tokens}"), len(scores))
    for task, score in enumerate(scores):
        made.set(task, ScoreTally.of(score), "")
    made.effort[:] = tokens, 1
    return made


def test_parents_come_from_the_per_task_pareto_front():
    main, specialist, dominated = lineage([1, 1, 0]), lineage([0, 0, 1]), lineage([1, 0, 0])
    population = Population(main, Random(0))
    population.add(specialist)
    population.add(dominated)
    picks = [population.pick_parent() for _ in range(400)]
    assert dominated not in picks
    assert 0.15 < fmean(pick is specialist for pick in picks) < 0.35


@pytest.mark.parametrize(("tokens", "preferred"), [(50, True), (200, False)])
def test_of_two_that_fix_as_many_tasks_the_cheaper_is_preferred(tokens, preferred):
    population = Population(lineage([1, 0]), Random(0))
    population.add(other := lineage([0, 1], tokens))
    share = fmean(population.pick_parent() is other for _ in range(300))
    assert (share > 0.5) == preferred
