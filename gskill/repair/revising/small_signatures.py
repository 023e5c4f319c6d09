"""State repair's questions to a small model, one decision each. This module imports DSPy."""

from typing import Literal

import dspy


class Locate(dspy.Signature):  # type: ignore[misc]
    """You find the part of a program that is responsible for a requirement."""

    code: str = dspy.InputField(desc="Parts")
    requirement: str = dspy.InputField(desc="Requirement")
    node: str = dspy.OutputField(desc='the id of that part, or "none"')


class Meets(dspy.Signature):  # type: ignore[misc]
    """You review code against one requirement."""

    context: str = dspy.InputField(desc="Related code")
    code: str = dspy.InputField(desc="Code")
    failures: str = dspy.InputField(desc="Failing test")
    requirement: str = dspy.InputField(desc="Requirement")
    reason: str = dspy.OutputField(desc="what the code does, in a few words")
    meets: Literal["yes", "no"] = dspy.OutputField(
        desc='"yes" if it meets the requirement, or "no"'
    )


class Breaks(dspy.Signature):  # type: ignore[misc]
    """You review code against one requirement."""

    context: str = dspy.InputField(desc="Related code")
    code: str = dspy.InputField(desc="Code")
    failures: str = dspy.InputField(desc="Failing test")
    requirement: str = dspy.InputField(desc="Requirement")
    code_is: Literal["correct", "buggy"] = dspy.OutputField(desc='"correct" or "buggy"')


class FixLine(dspy.Signature):  # type: ignore[misc]
    """You fix a bug by changing one line of code."""

    context: str = dspy.InputField(desc="Related code")
    preserve: str = dspy.InputField(desc="This must keep working")
    rejected: str = dspy.InputField(desc="A fix that did not work")
    code: str = dspy.InputField(desc="Buggy code")
    failures: str = dspy.InputField(desc="Failing test")
    requirement: str = dspy.InputField(desc="Requirement")
    wrong_line: str = dspy.OutputField(desc="the line with the bug, copied exactly")
    right_line: str = dspy.OutputField(desc="that line, corrected")


class FixNode(dspy.Signature):  # type: ignore[misc]
    """You fix a bug in code. Keep its name and its parameters."""

    context: str = dspy.InputField(desc="Related code")
    preserve: str = dspy.InputField(desc="This must keep working")
    rejected: str = dspy.InputField(desc="A fix that did not work")
    code: str = dspy.InputField(desc="Buggy code")
    failures: str = dspy.InputField(desc="Failing test")
    requirement: str = dspy.InputField(desc="Requirement")
    fixed_code: str = dspy.OutputField(desc="all of the buggy code, corrected")


class PickWord(dspy.Signature):  # type: ignore[misc]
    """You correct one word of a command, so that it does what its writer meant."""

    wrong: str = dspy.InputField(desc="Wrong command")
    error: str = dspy.InputField(desc="Error")
    usage: str = dspy.InputField(desc="Commands that would be accepted")
    word: str = dspy.OutputField(desc="the right word")


class NameValue(dspy.Signature):  # type: ignore[misc]
    """You supply the value that a command leaves out."""

    requirement: str = dspy.InputField(desc="Requirement")
    command: str = dspy.InputField(desc="Command")
    missing: str = dspy.InputField(desc="It lacks")
    value: str = dspy.OutputField(desc="only the value for it")


class FixCommand(dspy.Signature):  # type: ignore[misc]
    """You correct a command so that the script accepts it. Change as little as you can."""

    usage: str = dspy.InputField(desc="Usage")
    wrong: str = dspy.InputField(desc="Wrong command")
    error: str = dspy.InputField(desc="Error")
    command: str = dspy.OutputField(desc="the corrected command")


class Agrees(dspy.Signature):  # type: ignore[misc]
    """You compare a line of a manual with a requirement."""

    line: str = dspy.InputField(desc="Line")
    requirement: str = dspy.InputField(desc="Requirement")
    agrees: Literal["yes", "no"] = dspy.OutputField(desc='"yes" if both can be true, or "no"')


class Contradicts(dspy.Signature):  # type: ignore[misc]
    """You compare a line of a manual with a requirement."""

    line: str = dspy.InputField(desc="Line")
    requirement: str = dspy.InputField(desc="Requirement")
    contradicts: Literal["no", "yes"] = dspy.OutputField(
        desc='"yes" if the line says the opposite of the requirement, or "no"'
    )


class FixSentence(dspy.Signature):  # type: ignore[misc]
    """You correct a line of a manual so that it agrees with a requirement."""

    line: str = dspy.InputField(desc="Wrong line")
    requirement: str = dspy.InputField(desc="Requirement")
    right_line: str = dspy.OutputField(desc="the line, with only the wrong words changed")


class DeriveCheck(dspy.Signature):  # type: ignore[misc]
    """You write one command that tests a requirement."""

    usage: str = dspy.InputField(desc="Commands")
    requirement: str = dspy.InputField(desc="Requirement")
    command: str = dspy.OutputField(desc="a command that runs one of those scripts")
    expected: str = dspy.OutputField(desc="a word or number that it must print")
