from dataclasses import replace

import pytest

from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.proposal import Rejection
from gskill.core.sandbox import Workspace
from gskill.core.task import Splits, Task
from gskill.core.tree import File, Tree
from gskill.skills.answers import HeldOutAnswers
from gskill.skills.leaks import LeakAudit
from gskill.skills.validate import Validator
from tests.support.skills import edited, make_skill, verdict

ISSUE = (
    "When an order is split over two warehouses, the invoice charges shipping for each parcel, "
    "although the customer chose the flat rate at checkout. Support has had to refund eleven "
    "people since Monday, and finance wants the totals corrected before the quarter closes."
)
FIX = """def shipping_total(order, rates, default_rate=None):
    parcels = [parcel for parcel in order.parcels if parcel.weight > 0 and not parcel.digital]
    if order.plan == "flat" and parcels:
        return rates.get(order.region, default_rate).flat_price_in_cents
    prices = [rates[parcel.region].price_for(parcel.weight, parcel.size) for parcel in parcels]
    return sum(prices) - order.shipping_credit
"""
TEST = """def test_flat_rate(
    rates,
):
    order = make_order(plan="flat", region="north", parcels=[small_parcel(), large_parcel()])
    assert shipping_total(order, rates) == rates["north"].flat_price_in_cents
    order.parcels.append(small_parcel(region="south", weight=3))
    assert shipping_total(order, rates) == rates["north"].flat_price_in_cents
"""
UNRELATED = """def test_labels(printer):
    label = printer.render(address="Main Street 1", country="Norway", fragile=True)
    assert label.lines[0].startswith("FRAGILE") and label.barcode is not None
    assert label.width_in_mm <= printer.paper_width and label.language == "nb"
    assert printer.queue == [label] and printer.errors == []
"""
PADDING = "".join(f"RATE_{number} = {number}\n" for number in range(50))
CLEAN = File((PADDING + FIX + PADDING).encode())
TASK = Task(
    id="shop__shop-1109",
    prompt=ISSUE,
    workspace=Workspace(
        Tree({"shop.py": CLEAN, "tests/test_shop.py": File((TEST + UNRELATED).encode())}),
        {"shop.py": File(CLEAN.data.replace(b'== "flat"', b'!= "flat"'))},
    ),
    checks=(TestsCheck(TestSuite(), ("tests/test_shop.py::test_flat_rate[a b]",), ()),),
    fix={"shop.py": CLEAN},
)


def leaks(text, *tasks, start=None):
    start = start or make_skill()
    validator = Validator(start, extra=[LeakAudit(tasks or [TASK])])
    return {"leak": True, "accepted": False}[verdict(start, {"append": text}, validator=validator)]


@pytest.mark.parametrize(
    "text", [ISSUE, ISSUE.upper().replace(" ", "\n> "), FIX, TEST, "See Shop__Shop-1109."]
)
def test_copies_are_rejected_without_quoting_them(text):
    start = make_skill()
    with pytest.raises(Rejection) as caught:
        LeakAudit([TASK])(start, edited(start, {"path": "notes.md", "content": text}))
    assert caught.value.reason == "skill-leak"
    assert not any(word in caught.value.detail for word in ("1109", "shipping", "parcel"))


def test_any_two_lines_of_code_may_be_quoted():
    for lines in (FIX.splitlines(), TEST.splitlines()):
        assert not any(leaks(f"{first}\n{second}") for first in lines for second in lines)


def test_two_lines_of_repetitive_code_may_be_quoted():
    line = "total = add(total, step, limit, scale)\n"
    assert not leaks(line * 2, Task("a", fix={"a.py": File(line.encode() * 8)}))


def test_other_code_and_a_phrase_of_the_issue_are_fine():
    assert not leaks(UNRELATED)
    assert not leaks("When an order is split over two warehouses, charge a flat rate once.")


def test_a_test_is_found_without_its_path():
    check = TestsCheck(TestSuite(), ("test_shop::test_flat_rate",), ())
    assert leaks(TEST, replace(TASK, checks=(check,)))


def test_a_copy_cannot_come_in_instalments_but_may_be_inherited():
    assert not leaks(ISSUE[:130])
    assert leaks(ISSUE[130:], start=make_skill(ISSUE[:130]))
    assert not leaks("- A rule.", start=make_skill(f"{ISSUE} {TASK.id}\n"))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("bug-17", "As in (bug-17).", True),
        ("bug-17", "As in bug-170, or a bug 17 lines down.", False),
        ("lib.a1b2c3d4.flip", "tasks/lib.a1b2c3d4.flip", True),
        ("page-count", "In task `page-count`, round up.", True),
        ("page-count", "The page-count helper, page_count, rounds up.", False),
        ("off-by-one", "Mind off-by-one errors.", False),
        ("lookup", "Each task: lookup first.", False),
        ("17", "Step 17, task 17.", False),
        ("1000000", "At most 1000000.", False),
        ("utf-8", "Use UTF-8.", False),
        ("base64", "Use base64.", False),
    ],
)
def test_only_distinctive_ids_count(name, text, expected):
    assert leaks(text, Task(name)) is expected


def test_strings_inside_a_callers_values():
    tasks = [Task("0", value=7), Task("1", value={"a": [None, {"q": ISSUE}], "answer": "yes"})]
    assert leaks(ISSUE, *tasks)
    assert not leaks("Answer yes 7 times.", *tasks)


def test_a_short_issue_counts_when_copied_whole():
    for issue in (
        "The report shows one page too few when the last page is not full.",
        "订单拆分到两个仓库时，发票会对每个包裹重复收取运费",  # noqa: RUF001
    ):
        assert leaks(issue, Task("a", issue))


def test_a_template_that_all_tasks_share_gives_none_away():
    tasks = [Task(str(number), f"{ISSUE} Case {number}.") for number in range(30)]
    assert not leaks(ISSUE, *tasks)


def test_an_everyday_line_of_a_merged_change_is_no_held_out_answer():
    def change(name, depth, added):
        tree = Tree({"a.py": File(b"subprocess.run(\n)\n")})
        fix = {"b.py": File(added.encode())}
        return Task(name, name, Workspace(tree), fix=fix, depth=depth)

    newer = change("newer", 2, "subprocess.run(\ntotal = price * count\n")
    answers = HeldOutAnswers(Splits((change("older", 1, "x = 1\n"),), (newer,)))
    assert answers.hidden_in("subprocess.run( total = price * count") == "subprocess.run( [...]"
