"""What a model is asked while tasks are made. Importing this module imports DSPy."""

import dspy


class WriteIssue(dspy.Signature):  # type: ignore[misc]
    """You use a library, and have met a bug in it. Write a short bug report: what you did, what
    you expected and what happened. Describe only behaviour. Do not guess at the cause, propose a
    fix, or mention tests."""

    symptoms: str = dspy.InputField(desc="What was observed")
    test: str = dspy.InputField(desc="Code that shows the bug")
    title: str = dspy.OutputField(desc="one line")
    body: str = dspy.OutputField(desc="two to six sentences")


class WriteBug(dspy.Signature):  # type: ignore[misc]
    """Make an exercise in debugging. Rewrite one passage of the function so that it holds a
    subtle mistake that a hurried maintainer might make. The code must still compile, and nothing
    in it may hint at the mistake."""

    function: str = dspy.InputField(desc="The function")
    old: str = dspy.OutputField(desc="one or more lines, copied exactly from the function")
    new: str = dspy.OutputField(desc="the faulty lines that replace them")
