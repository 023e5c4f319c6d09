"""A tree with hidden tests still passes the linters and formatters that the whole tree passed."""

import itertools
import shutil
import subprocess
import sys

import pytest

from gskill.disk.trees import write_changes
from tests.agents.test_hiding import shown

PYTHON = '''\
"""Tests of the shop."""

from __future__ import annotations

import json
import os.path
from decimal import Decimal
from typing import TYPE_CHECKING

import pytest

from shop import (
    Basket,
    price,
    total,
)

if TYPE_CHECKING:
    from pathlib import Path


def _of_two(basket):
    return total(basket, Decimal(2))


RATE = 3


@pytest.fixture
def basket():
    return Basket()


# It reads the file.
def test_a(tmp_path: Path):
    assert json.loads(os.path.join(tmp_path, "a"))


class TestBasket:
    """Baskets."""

    def test_b(self, basket):
        assert _of_two(basket)

    @pytest.mark.parametrize("count", [1, 2])
    def test_c(self, count):
        assert price(count) == RATE  # rounded


def test_d():
    assert price("json")
'''
GO = """\
package shop

import (
\t"fmt"
\t"strings"
\t"testing"
)

const word = "a"

func loud() string {
\treturn strings.ToUpper(word)
}

// TestA shouts.
func TestA(t *testing.T) {
\tt.Log(loud())
}

func TestB(t *testing.T) {
\tstrings := 1
\tt.Log(fmt.Sprint(strings))
}
"""
RUST = """\
pub fn one() -> u8 {
    1
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cmp::{max, min};

    fn two() -> u8 {
        max(one(), 2)
    }

    #[test]
    fn a() {
        assert_eq!(two(), 2);
    }

    #[test]
    fn b() {
        assert_eq!(min(one(), 2), 1);
    }
}
"""
SCRIPT = """\
import fs from "node:fs";
import { beforeEach, describe, expect, it, vi } from "vitest";
import {
  aNameThatIsLongEnoughToWrapTheImportOverSeveralLines,
  price,
  total,
} from "./shop";

const read = () => fs.readFileSync("a");

describe("files", () => {
  beforeEach(() => {
    vi.resetModules();
  });

  for (const name of ["a", "b"]) {
    it(`reads ${name}`, () => {
      expect(aNameThatIsLongEnoughToWrapTheImportOverSeveralLines(read())).toBe(name);
    });
  }
});

describe("sums", () => {
  it("prices", () => {
    expect(price(total)).toBe(1);
  });

  // The last one.
  it("totals", () => {
    expect(total()).toBe(1);
  });
});
"""
TIDY_SCRIPT = """\
import { describe, expect, it } from "vitest";
import { price, total } from "./shop";

describe("sums", () => {
  it("prices", () => {
    expect(price(total)).toBe(1);
  });
});
"""


def subsets(names):
    return [part for size in range(len(names) + 1) for part in itertools.combinations(names, size)]


def complaints(folder, *command):
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return ran.stdout + ran.stderr if ran.returncode else ""


def test_ruff_passes_whichever_tests_are_hidden(tmp_path):
    names = ["test_a", "TestBasket::test_b", "TestBasket::test_c", "test_d"]
    for number, hidden in enumerate(subsets(names)):
        left = shown({"test_a.py": PYTHON}, [f"test_a.py::{name}" for name in hidden])["test_a.py"]
        assert left.text.count("def test_") == len(names) - len(hidden)
        assert ("_of_two" in left.text) == ("def basket" in left.text) == (names[1] not in hidden)
        write_changes(tmp_path, {f"test_{number}.py": left})
    (tmp_path / "shop.py").touch()
    ruff = (sys.executable, "-m", "ruff")
    assert not complaints(tmp_path, *ruff, "check", "--isolated", "--select", "E,W,F,I,TC005")
    assert not complaints(tmp_path, *ruff, "format", "--isolated", "--diff")


def test_what_another_file_imports_stays():
    files = {"test_a.py": PYTHON, "test_b.py": "from test_a import _of_two\n"}
    assert "def _of_two" in shown(files, ["test_a.py::TestBasket::test_b"])["test_a.py"].text


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_gofmt_and_vet_pass(tmp_path):
    for number, hidden in enumerate(subsets(["TestA", "TestB"])):
        left = shown({"a_test.go": GO}, [f"shop::{name}" for name in hidden], "go")["a_test.go"]
        assert ("word" in left.text) == ("TestA" not in hidden)
        write_changes(tmp_path, {f"p{number}/a_test.go": left})
    (tmp_path / "go.mod").write_text("module shop\n")
    assert not complaints(tmp_path, "sh", "-c", "! gofmt -d . | grep . && go vet ./...")


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs Rust")
@pytest.mark.parametrize("hidden", subsets(["a", "b"])[1:])
def test_rust_compiles_without_a_warning(hidden, tmp_path):
    left = shown({"lib.rs": RUST}, [f"lib.rs::tests::{name}" for name in hidden], "cargo")
    write_changes(tmp_path, left)
    assert not complaints(tmp_path, "rustc", "--test", "--emit=metadata", "-Dwarnings", "lib.rs")
    text = left["lib.rs"].text
    assert "\n\n\n" not in text and "\n\n}" not in text and "::{" not in text


def test_a_script_loses_its_emptied_suites_and_what_they_used():
    hidden = ["a.test.ts::files > reads a", "a.test.ts::sums > totals"]
    assert shown({"a.test.ts": SCRIPT}, hidden, "vitest")["a.test.ts"].text == TIDY_SCRIPT
    assert not shown({"a.test.ts": TIDY_SCRIPT}, ["a.test.ts::sums > prices"], "vitest")
