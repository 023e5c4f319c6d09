"""Run every check of pages against their repository."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gskill.core.skill import Skill
from gskill.lint.stale.mentions import Mention, lines_of, links_in, paths_in, symbols_in
from gskill.lint.stale.paths import missing_path
from gskill.lint.stale.repository import Repository
from gskill.lint.stale.symbols import gone_symbols
from gskill.lint.stale.targets import Targets
from gskill.scripts.commands.documented import SAMPLE_PAGE
from gskill.skills.findings import Finding
from gskill.skills.references import is_markdown


def stale_findings(
    repository: Repository, pages: Mapping[str, str], with_links: bool = True
) -> Iterator[Finding]:
    """Yield a finding for each thing that the pages name and the repository lacks.

    `pages` maps each page's path in the repository to its text.
    """
    targets = Targets(repository)
    symbols: list[tuple[str, Mention]] = []
    for page, text in pages.items():
        lines = lines_of(text)
        paths = [mention for line in lines.values() for mention in paths_in(line)]
        # A page that says in one place to create a file goes on to use it in others.
        doubted = {mention.text for mention in paths if mention.is_doubtful}
        paths = [replace(mention, is_doubtful=mention.text in doubted) for mention in paths]
        for mention in [*paths, *(links_in(text, lines) if with_links else ())]:
            if message := missing_path(mention, _folders_above(page), page, repository):
                yield Finding("stale-path", page, mention.line, message, mention.text.strip("./"))
        for number, command, message in targets.missing_in(text):
            if number in lines and not lines[number].mention(command, "span").is_example:
                yield Finding("stale-command", page, number, message, command)
        symbols += [(page, mention) for line in lines.values() for mention in symbols_in(line)]
    for page, mention in gone_symbols(symbols, repository):
        message = (
            f"{mention.text} was defined when this line was written, and is in no code now. "
            "Correct the name, or drop it."
        )
        yield Finding("stale-symbol", page, mention.line, message, mention.text)


def evolved_skill_findings(repository: Repository, folder: Path, skill: Skill) -> list[Finding]:
    """Return the findings for what a skill names and its repository lacks.

    Their paths are relative to `folder`. Other rules check a skill's links.
    """
    prefix = folder.resolve().relative_to(repository.root)
    own = {str(prefix / p): p for p in skill.files if is_markdown(p) and not SAMPLE_PAGE.search(p)}
    pages = {page: skill.files[path].text for page, path in own.items()}
    findings = stale_findings(repository, pages, with_links=False)
    return [replace(finding, path=own[finding.path]) for finding in findings]


def _folders_above(page: str) -> Sequence[str]:
    parts = page.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]
