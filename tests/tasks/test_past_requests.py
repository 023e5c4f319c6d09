"""What is read from a past change: its request, its unfair tests and the parts of its fix."""

import random
from contextlib import suppress

import pytest

from gskill.core.checks import TestSuite
from gskill.core.tree import File, Tree
from gskill.tasks.past import demands
from gskill.tasks.past.halves import half_passes
from gskill.tasks.past.interface import Need, interface_of, private_names
from gskill.tasks.past.otherwise import written_otherwise
from gskill.tasks.past.request import ChangeProse, request_of, says_enough, surplus_cases
from gskill.tasks.past.sides import ChangeSides
from gskill.tasks.past.words import SourceWords


def interface(sides):
    return interface_of(sides, SourceWords.of(sides.before.files.values()))


def tree(files):
    return Tree({path: File(text.encode()) for path, text in files.items()})


def sides_of(before, after, runner="pytest"):
    return ChangeSides.of(tree(before), tree(before | after), TestSuite(runner))


@pytest.mark.parametrize(
    "runner, before, after, told",
    [
        (
            "go",
            {"a.go": "package a\n", "b.go": "package a\nfunc inner(n int) int { return n }\n"},
            {
                "a.go": "package a\n\n// Half rounds down.\n"
                "func Half(n int) int { return inner(n) }\n",
                "a_test.go": "package a\nfunc TestHalf(t *testing.T) { Half(3) }\n",
            },
            "`func Half(n int) int` in a.go: Half rounds down.",
        ),
        (
            "pytest",
            {"a.py": "def cut(text):\n    return text\n"},
            {
                "a.py": "def cut(text, *, at=3):\n    return text[:at]\n",
                "tests/t.py": "cut('a', at=1)",
            },
            "`cut(text, *, at=3)` in a.py",
        ),
        (
            "pytest",
            {"a.py": "class Cart:\n    pass\n"},
            {
                "a.py": "class Cart:\n    @property\n    def total(self) -> int: ...\n",
                "tests/t.py": "Cart().total",
            },
            "`@property Cart.total(self) -> int` in a.py",
        ),
        (
            "pytest",
            {"a.py": "@dataclass\nclass Row:\n    name: str\n"},
            {
                "a.py": "@dataclass\nclass Row:\n    name: str\n    size: int = 0\n",
                "tests/t.py": "assert read().size",
            },
            "`@dataclass class Row: name: str; size: int = 0` in a.py",
        ),
        (
            "vitest",
            {"a.ts": ""},
            {
                "a.ts": "export function each(visit: (n: number) => void): void {}\n"
                "export function all(keep: (n: number) => boolean): number[] {\n  return [];\n}\n",
                "a.test.ts": "all(Boolean)",
            },
            "`export function all(keep: (n: number) => boolean): number[]` in a.ts",
        ),
        (
            "cargo",
            {"src/lib.rs": "pub fn a() {}\n"},
            {"src/lib.rs": "pub fn a() {}\npub fn two() -> u8 { 2 }\n#[test]\nfn t() { two(); }\n"},
            "`pub fn two() -> u8` in src/lib.rs",
        ),
    ],
)
def test_the_request_gives_the_signatures_that_tests_call(runner, before, after, told):
    sides = sides_of(before, after, runner)
    assert [need.text for need in interface(sides).names] == [told]


def test_constants_that_outlast_a_changed_signature_are_named():
    source = "package a\nconst (\n\tMinute = 60\n\tHour = 3600\n)\nfunc Wait(n {}) {{}}\n"
    test = "package a\nfunc TestWait(t *testing.T) { Wait(Minute * time.Second) }\n"
    after = {"a.go": source.format("time.Duration"), "a_test.go": test}
    sides = sides_of({"a.go": source.format("int")}, after, "go")
    told = str(interface(sides))
    assert told.endswith("Leave these as they are:\n- `Minute`")


@pytest.mark.parametrize(
    "said",
    [
        "Changed the default of `cut` to three letters.",
        "Fix formatting of negative numbers in `cut`",
        "Merge nested lists before `cut` takes them",
    ],
)
def test_a_change_that_only_starts_like_housekeeping_is_told(said):
    sides = sides_of({"a.py": "a = 1\n"}, {"a.py": "a = 2\n"})
    assert ChangeProse(sides).own_words([said, "Fix formatting"]) == said.rstrip(".") + "."


def test_a_message_that_tells_how_or_nothing_is_left_out():
    before = {"a.py": "def cut(text):\n    return text\n"}
    after = {"a.py": "def cut(text):\n    return text.strip() or None\n", "tests/t.py": "cut(' ')"}
    sides = sides_of(before, after)
    message = (
        "fix(text): blank text gives nothing (#3)\n\n"
        "Return `text.strip() or None`. It is shorter.\n\n"
        "Thanks to @someone for the report. All 12 tests pass.\n\nSigned-off-by: x"
    )
    said = ChangeProse(sides).own_words([message])
    request = request_of(said, [], interface(sides))
    assert request == "Blank text gives nothing (text).\n\nIt concerns `cut`."
    assert request_of("Fix it.", [], interface(sides)) == ""


def test_a_few_words_cannot_ask_for_a_large_change():
    sides = sides_of({"a.py": ""}, {"a.py": "".join(f"x{n} = 1\n" for n in range(150))})
    assert not says_enough("Add a gate.", sides)
    assert says_enough("The gate refuses a task that got worse. " * 5, sides)


def test_a_request_lists_the_cases_that_grade_it():
    tests = [f"t.py::test_refuses_private_hosts[10.0.0.{n}]" for n in range(13)]
    assert surplus_cases(tests) == tests[12:]
    told = ChangeProse(sides_of({}, {})).behaviours(dict.fromkeys(tests[:2], ""))
    assert told == ["Refuses private hosts. The cases are `10.0.0.0`, `10.0.0.1`."]


def test_a_changelog_gives_only_the_whole_entries_that_are_new():
    log = "- A retired option now\n  warns instead of being dropped{}.\n{}\nThanks to @a,\n@b{}.\n"
    entry = "- Blank text gives\n  nothing (reported by @c in #4).\n"
    before = {"CHANGES.md": log.format("", "", "")}
    after = {"CHANGES.md": log.format(" (see #2)", entry, ", and @c")}
    assert ChangeProse(sides_of(before, after)).own_words([]) == "Blank text gives nothing."


def test_what_tests_mock_and_the_keys_that_they_read_are_stated():
    before = {"a.py": "def send():\n    return {'max_size': 1}\n"}
    after = {
        "a.py": "def send():\n    return {'max_size': shutil.which('x')}\n",
        "tests/t.py": "patch('shutil.which')\nassert send()['max_size']\n",
    }
    found = interface(sides_of(before, after))
    assert found.mocked == ("shutil.which",)
    assert found.kept == ("max_size",)


def test_a_key_of_the_data_that_tests_supply_is_stated():
    before = {"a.py": "", "b.py": "name = row['username']\n"}
    after = {
        "a.py": "def who(reply):\n    return reply['username']\n",
        "tests/t.py": "reply = {'username': 'x'}\nwho(reply)\n",
    }
    assert [need.text for need in interface(sides_of(before, after)).messages] == ["`username`"]


def test_a_private_name_counts_only_if_the_agent_could_not_know_it():
    before = {"a.py": "def _same(a):\n    return 1\ndef _wider(a):\n    return 1\n"}
    after = {"a.py": "def _same(a):\n    return 2\ndef _wider(a, b):\n    return 1\n_NEW = 1\n"}
    sides = sides_of(before, after)
    assert private_names(sides, SourceWords.of(sides.before.files.values())) == {"_wider", "_NEW"}


def test_a_private_test_of_go_is_cut_with_its_helper():
    tests = (
        "package a\nfunc check() { inner() }\nfunc TestInner(t *testing.T) { check() }\n"
        "func TestOuter(t *testing.T) { Outer() }\n"
    )
    code = "package a\nfunc inner() {}\nfunc Outer() { inner() }\n"
    sides = sides_of({"a.go": "package a\n"}, {"a.go": code, "a_test.go": tests}, "go")
    private = demands.with_helpers({"inner"}, sides)
    left = demands.without_tests(sides, ["a::TestInner"], TestSuite("go"), private)
    assert "TestOuter" in left.tests["a_test.go"].text
    assert "inner" not in left.tests["a_test.go"].text.lower()


@pytest.mark.parametrize(
    "source, is_one",
    [
        ("expect(code).toMatchFileSnapshot('a.txt')", True),
        ("expect(code).toMatchInlineSnapshot(`1`)", True),
        ("assert render() == snapshot", True),
        ("insta::assert_debug_snapshot!(tree);", True),
        ("snapshot = dict(os.environ)\nassert restore(snapshot)", False),
    ],
)
def test_snapshot_tests_are_known_by_their_assertions(source, is_one):
    assert demands.is_snapshot(source) == is_one


def test_a_suite_goes_with_a_test_that_is_left_out():
    tests = ["a.js::sums", "a.js::sums > one", "a.js::sums > two"]
    assert demands.except_for(tests, ["a.js::sums > one"]) == ("a.js::sums > two",)


def test_the_neediest_tests_go_first():
    needs = [Need(name, frozenset([name])) for name in ("aa", "bb", "cc")]
    assert demands.too_needy({"many": "aa bb cc", "few": "aa"}, needs, 2) == ["many"]


def test_the_other_fix_differs_only_where_the_request_is_silent():
    code = "def f(n):\n    return _g('too big', 'not stated', f'{n + 1} left over', 40, 50, 2)\n"
    sides = sides_of({"a.py": ""}, {"a.py": code})
    other = written_otherwise(sides, "Say `too big` above 40.", {"_g"})["a.py"].text
    assert "_g_other('too big', 'not  stated', f'{n + 1}  left  over', 40, 501, 2)" in other


def test_the_other_fix_defeats_a_search_of_its_text_for_what_was_not_asked():
    test = (
        "def test_files():\n"
        "    assert 'command -v py' in SCRIPT and 'set -eu' in SCRIPT and 'rm -f' in SCRIPT\n"
        "    assert 'entry: tool\\n' in HOOKS\n"
        "    assert \"tr ' ' _\" in SCRIPT\n"
    )
    script = "set -eu\ncommand -v py\nrm -f a\ntr ' ' _\n"
    after = {"run.sh": script, "hooks.yaml": "- entry: tool\n", "tests/test_a.py": test}
    other = written_otherwise(sides_of({"run.sh": "set -eu\n"}, after), "Use `rm -f`.", ())
    assert other["run.sh"].text == "set -eu\ncommand  -v  py\nrm -f a\ntr ' ' _\n"
    assert other["hooks.yaml"].text == "- entry:  tool\n"


def test_half_a_fix_is_found_whichever_parts_the_tests_miss():
    for seed in range(60):
        rng = random.Random(seed)
        lines = [f"step_{number}()" for number in range(rng.randint(2, 10))]
        tested = rng.sample(lines, rng.randint(1, len(lines)))
        code = "# A comment counts for nothing.\n" + "\n".join(lines) + "\n"
        sides = sides_of({"a.py": "import os\n"}, {"a.py": "import os\n" + code})

        def passes(fix, tested=tested):
            return all(line in fix["a.py"].text for line in tested)

        assert half_passes(sides, passes) == (2 * len(tested) <= len(lines)), seed


@pytest.mark.parametrize("tested, is_half", [("a", True), ("abc", False)])
def test_a_new_class_is_undone_method_by_method(tested, is_half):
    methods = "".join(f"    def {name}(self):\n        return 1\n\n" for name in "abcd")
    sides = sides_of({}, {"a.py": f"import os\n\nLIMIT = 1\n\nclass Cart:\n{methods}"})

    def passes(fix):
        scope = {}
        exec(fix["a.py"].text, scope)
        return all(hasattr(scope.get("Cart"), name) for name in tested)

    assert half_passes(sides, passes) == is_half


def test_an_untested_function_is_undone_whole_though_its_statements_need_each_other():
    old = "def wired():\n    return 0\n\ndef ranked():\n    return 0\n"
    steps = "".join(f"    v{n + 1} = v{n}\n" for n in range(8))
    new = f"def wired():\n    return 1\n\ndef ranked():\n    v0 = 1\n{steps}    return v8 - v8\n"

    def passes(fix):
        scope = {}
        exec(fix["a.py"].text, scope)
        with suppress(NameError):
            return scope["wired"]() == 1 and scope["ranked"]() == 0
        return False

    assert half_passes(sides_of({"a.py": old}, {"a.py": new}), passes)


def test_an_argument_that_a_mock_is_asked_about_is_stated():
    after = {
        "a.py": 'run(command, errors="replace", timeout=5)\n',
        "tests/t.py": 'assert kwargs["errors"] == "replace"\n',
    }
    told = [need.text for need in interface(sides_of({"a.py": ""}, after)).names]
    assert told == ['`errors="replace"` as an argument']
