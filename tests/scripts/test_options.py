import contextlib
import io
import sys
from random import Random
from unittest import mock

import pytest

from gskill.scripts.commands.mismatches import mismatches
from gskill.scripts.options.read import interface_of
from tests.support.skills import make_skill

ARGPARSE = """
import argparse, sys

def add_common(parser):
    parser.add_argument("-n", "--count", type=str)

def build():
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--colour", action=argparse.BooleanOptionalAction)
    parser = argparse.ArgumentParser()
    parser.add_argument("-v", "--verbose", action="store_true")
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("add", "drop"):
        command = commands.add_parser(name, parents=[shared])
        command.add_argument("item")
        add_common(command)
    show = commands.add_parser("show", aliases=["ls"])
    group = show.add_mutually_exclusive_group(required=True)
    group.add_argument("--all", action="store_true")
    group.add_argument("--tags", nargs="+")
    return parser

def main(argv=None):
    build().parse_args(argv)

if __name__ == "__main__":
    main(sys.argv[1:])
"""
CLICK = """
import click

@click.group()
@click.option("-v", "--verbose", is_flag=True)
def cli(verbose): pass

@cli.command()
@click.argument("item")
@click.option("-n", "--count")
@click.option("--colour/--no-colour")
def add(item, count, colour): pass

@click.command("show")
@click.option("--tags", required=True)
def show_them(tags): pass

cli.add_command(show_them)
if __name__ == "__main__":
    cli()
"""
TYPER = """
from typing import Annotated
import typer

app = typer.Typer(rich_markup_mode=None)
Count = Annotated[str, typer.Option("--count", "-n")]

@app.callback()
def main(verbose: bool = typer.Option(False, "-v", "--verbose")): pass

@app.command()
def add(item: str, count: Count = "1", colour: bool = False): pass

@app.command("show")
def show_them(tags: str = typer.Option(...)): pass

if __name__ == "__main__":
    app()
"""
COMMANDER = """
const { Command } = require("commander");
const program = new Command();
program.name("x").option("-v, --verbose");
program.command("add <item>").option("-n, --count <n>").action(() => {});
program.command("show").alias("ls").requiredOption("--tags <tags...>");
program.parse(process.argv);
"""
PYTHON_BY_HAND = """
import sys
def main():
    if len(sys.argv) < 3:
        sys.exit(1)
    command = sys.argv[1]
    loud = "--verbose" in sys.argv
    if command == "add": print("-" * 9)
    elif command in ("show", "ls"): pass
    else: sys.exit(f"unknown command {command}")
main()
"""
NODE_BY_HAND = """
const args: string[] = process.argv.slice(2);
if (args.length < 2) { process.exit(1); }
const loud = args.includes("--verbose");
switch (args[0]) {
  case "add": case "show": case "ls": break;
  default: throw new Error(`unknown command ${args[0]}`);
}
"""
SHELL = """
if [ $# -lt 2 ]; then echo usage; exit 1; fi
command=$1; shift; item=$1; shift
while [ $# -gt 0 ]; do
  case "$1" in --verbose|-v) loud=1; shift ;; *) echo "unknown option"; exit 1 ;; esac
done
case "$command" in add) : ;; show|ls) : ;; *) exit 1 ;; esac
"""


def faults(name, source, arguments, **others):
    files = {f"scripts/{name}": source, **others}
    skill = make_skill(f"```\n./scripts/{name} {arguments}\n```\n", files=files)
    return [f"{mismatch.kind} {mismatch.subject}" for mismatch in mismatches(skill)]


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.py", ARGPARSE), ("a.py", CLICK), ("a.py", TYPER), ("a.js", COMMANDER)],
    ids=["argparse", "click", "typer", "commander"],
)
def test_each_library_is_read(name, source):
    assert faults(name, source, "-v add x -n2") == []
    assert faults(name, source, "show --tags a") == []
    assert faults(name, source, "<command> --anything") == []
    assert faults(name, source, "--count 2 add x") == ["flag --count"]
    assert faults(name, source, "insert x") == ["subcommand insert"]
    assert faults(name, source, "add x --tags a") == ["flag --tags"]
    assert faults(name, source, "add --count 2") == ["argument ITEM"]
    assert faults(name, source, "show") in (["argument --tags"], ["argument --all or --tags"])
    assert faults(name, source, "add x -v") == ([] if source is COMMANDER else ["flag -v"])


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.py", PYTHON_BY_HAND), ("a.ts", NODE_BY_HAND), ("a.sh", SHELL)],
    ids=["python", "typescript", "shell"],
)
def test_arguments_that_are_read_by_hand(name, source):
    assert faults(name, source, "ls x --verbose") == []
    assert faults(name, source, "--help") == []
    assert faults(name, source, "insert x") == ["subcommand insert"]
    assert faults(name, source, "add x --loud") == ["flag --loud"]
    assert faults(name, source, "add") == ["argument 2 arguments"]


def test_getopts_and_parse_args_and_a_lone_typer_command():
    getopts = 'while getopts "vn:" o; do :; done\n'
    parse_args = (
        'parseArgs({options: {v: {type: "boolean", short: "v"}, n: {type: "string", short: "n"}}})'
    )
    lone = 'import typer\ndef f(v: bool = typer.Option(False, "-v"), n: int = typer.Option(1, "-n")): 0\ntyper.run(f)'  # noqa: E501
    for name, source in (("a.sh", getopts), ("a.mjs", parse_args), ("a.py", lone)):
        assert faults(name, source, "-vn3") == []
        assert faults(name, source, "-v -x") == ["flag -x"]


PARSER = "import argparse, sys\np = argparse.ArgumentParser()\np.add_argument('--a')\n"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", PARSER + "p.parse_known_args()"),
        ("a.py", PARSER + "from lib import more\nmore(p)\np.parse_args()"),
        ("a.py", PARSER + "for n in NAMES: p.add_argument(f'--{n}')\np.parse_args()"),
        ("a.py", PARSER + "[p.add_argument(n) for n in NAMES]\np.parse_args()"),
        ("a.py", PARSER + "if '--other' in sys.argv: sys.exit()\np.parse_args()"),
        ("a.py", PARSER + "p.parse_args(tidy())"),
        (
            "a.py",
            PARSER + "class A:\n def f(self): p.add_argument('--other')\nA().f()\np.parse_args()",
        ),
        ("a.py", "import sys, lib\nif len(sys.argv) < 2: pass\nlib.parser().parse_args()"),
        ("a.py", "import sys, lib\nlib.main(sys.argv[1:])"),
        ("a.py", "import sys, subprocess\nsubprocess.run(['x', sys.argv[1], sys.argv[2]])"),
        ("a.py", "import sys\nfor a in sys.argv:\n if a.startswith('--'): print(a[2:])"),
        ("a.py", "import sys\ndef has(n): return f'--{n}' in sys.argv"),
        ("a.py", "import sys, helper\nprint(sys.argv[1])"),
        ("a.py", CLICK.replace("@click.group()", "@click.group(cls=Mine)")),
        ("a.py", CLICK.replace("@click.group()", "@click.group()\n@shared_options")),
        ("a.py", CLICK.replace("cli.add_command(show_them)", "register(cli, show_them)")),
        ("a.py", TYPER.replace("verbose: bool", "other: Imported, verbose: bool")),
        ("a.js", "require('minimist')(process.argv.slice(2))"),
        ("a.js", "const a = process.argv.slice(2); a.includes('--a'); run(...a)"),
        ("a.js", "const has = (n) => process.argv.includes(`--${n}`)"),
        ("a.js", "parseArgs({options: {a: {type: 'string'}}, strict: false})"),
        ("a.js", COMMANDER + "program.allowUnknownOption();"),
        ("a.js", COMMANDER + "register(program);"),
        ("a.sh", 'exec tool "$@"'),
        ("a.sh", 'for a; do case $a in --a) : ;; *) rest+=("$a") ;; esac; done; echo $1'),
        ("a.sh", 'f() { case $1 in a) : ;; *) exit 1 ;; esac; }\nf a; echo "$1"'),
    ],
)
def test_it_is_silent_where_it_cannot_tell(name, source):
    helper = {"scripts/helper.py": "import sys\nOTHER = '--other' in sys.argv"}
    assert faults(name, source, "--other x", **helper) == []
    assert faults(name, source, "other --other", **helper) == []


def test_flags_after_a_remainder_begins_are_not_the_scripts():
    source = PARSER + "p.add_argument('rest', nargs=argparse.REMAINDER)\np.parse_args()"
    assert faults("a.py", source, "--a 1 tool --other") == []
    assert faults("a.py", source, "--other tool") == ["flag --other"]


def test_a_flag_with_many_values_swallows_the_argument_after_it():
    source = PARSER + "p.add_argument('-l', nargs='+')\np.add_argument('file')\np.parse_args()"
    assert faults("a.py", source, "x -l 1 2") == []
    assert faults("a.py", source, "-l 1 2 x") == ["argument FILE"]


def test_usage_has_a_line_for_each_subcommand():
    usage = interface_of(make_skill(files={"a.py": CLICK}), "a.py").usage()
    assert usage.splitlines() == [
        "[--verbose] add [--count VALUE] [--no-colour] ITEM",
        "[--verbose] show --tags VALUE",
    ]


def is_accepted(source, words):
    quiet = io.StringIO()
    with mock.patch.object(sys, "argv", ["a.py", *words]):  # noqa: SIM117
        with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
            try:
                exec(source, {"__name__": "__main__"})
            except SystemExit as end:
                return not end.code
    return True


WORDS = "x y -v --verb -n -n2 --count --count=2 --colour --no-colour --tags --all --other"


@pytest.mark.parametrize("source", [ARGPARSE, CLICK, TYPER], ids=["argparse", "click", "typer"])
def test_no_command_that_the_real_parser_accepts_is_reported(source):
    random, accepted, reported = Random(0), 0, 0
    for _ in range(200):
        start = random.choice(["add", "add x", "-v add x", "show", "ls", "insert"])
        words = [*start.split(), *random.choices(WORDS.split(), k=random.randrange(4))]
        found, works = faults("a.py", source, " ".join(words)), is_accepted(source, words)
        assert not (found and works), words
        accepted, reported = accepted + works, reported + bool(found)
    assert accepted > 20
    assert reported > 0.75 * (200 - accepted)
