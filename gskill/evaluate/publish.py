"""Write an evaluation's files, and hand its report to the upload hook."""

import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.text import one_line
from gskill.disk.files import write_atomically
from gskill.disk.trees import remove_folder, write_changes
from gskill.evaluate.report.junit import junit
from gskill.evaluate.report.page import EvaluationReport
from gskill.evaluate.report.results import EvalResults
from gskill.evaluate.report.several import SkillsReport
from gskill.evaluate.report.workspace import workspace_files

REPORT = "report.md"

_HOOK_SECONDS = 120


def write_reports(results: EvalResults, folder: Path) -> None:
    report = EvaluationReport(folder, results, ended=True)
    write_atomically(folder / REPORT, report.markdown().encode())
    write_atomically(folder / "junit.xml", junit(results).encode())
    # An earlier sitting's files would be read as this one's.
    (folder / "benchmark.json").unlink(missing_ok=True)
    for stale in (
        *folder.glob("eval-*/eval_metadata.json"),
        *folder.glob("model-*/benchmark.json"),
    ):
        remove_folder(stale.parent)
    write_changes(folder, workspace_files(results))


def write_joint_reports(report: SkillsReport) -> None:
    write_atomically(report.folder / REPORT, report.markdown().encode())
    write_atomically(report.folder / "junit.xml", report.junit().encode())


def hook_for(flag: Path | None, variables: SetupVariables) -> Path | None:
    hook = flag or variables.hook()
    if hook and not hook.is_file():
        raise InputError(f"The upload hook {hook} is not a file. Check the path.")
    return hook


def upload(
    hook: Path, folder: Path, name: str, variables: SetupVariables, progress: Progress
) -> str | None:
    """Run the upload hook, and return the last line that it printed.

    If the hook fails, the results are not affected.
    """
    name = one_line(name.replace("\0", ""), 100).lstrip("-")
    arguments = [
        str(hook),
        str((folder / REPORT).absolute()),
        name,
        f"{datetime.now(UTC):%Y-%m-%d}",
    ]
    shell = [] if os.access(hook, os.X_OK) else [shutil.which("bash") or "sh"]
    try:
        done = subprocess.run(
            [*shell, *arguments],
            env=variables.inherited,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        trouble = f"it ran for over {_HOOK_SECONDS} s"
    except OSError as error:
        trouble = str(error.strerror)
    else:
        if not done.returncode and done.stdout.strip():
            return one_line(done.stdout.strip().splitlines()[-1], 2000)
        trouble = f"exit {done.returncode}, {one_line(done.stderr[-300:]) or 'no URL printed'}"
    progress.say(f"Warning: the upload hook failed ({trouble}). The report is in {folder}.")
    return None
