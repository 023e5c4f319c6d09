"""The install step: dependencies stay, generated files are handed back, and the clean code goes."""

import os
import posixpath
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.text import one_line
from gskill.core.tree import File, Tree
from gskill.disk.files import write_atomically
from gskill.repository.builders import Builder
from gskill.repository.copies import copied_files, installed_copies
from gskill.repository.credentials import Credentials
from gskill.repository.languages.base import BuildPlace, InstallScripts
from gskill.repository.languages.javascript import INSTALLED
from gskill.repository.settings import RepositorySettings
from gskill.repository.sources import source_files

# Made from the clean code, so they would give a fix away and would not follow a patch.
_DERIVED = re.compile(
    r"(^|/)(__pycache__|\.git|\.eggs|[^/]*\.egg-info)/|\.(pyc|map|o|tsbuildinfo|pdm-python)$"
)
_BUILT = re.compile(r"(build|dist|target|out|\.turbo)/(?!.*\.node$)")
_COMPILED = (".js", ".cjs", ".mjs", ".d.ts", ".so", ".c")
_MODULES = "find . -name node_modules -prune -type d"
# One line for each package and program: its path, then where it leads if it is a link.
_LIST_MODULES = f"""
{_MODULES} | while read -r folder; do
  for entry in "$folder"/* "$folder"/.pnpm "$folder"/.yarn-* "$folder"/.bin/* \\
      "$folder"/@*/*; do
    if [ -L "$entry" ]; then printf '%s\\t%s\\n' "$entry" "$(readlink "$entry")"
    elif [ -e "$entry" ]; then printf '%s\\t\\n' "$entry"; fi
  done
done
"""
_SET_MODULES_ASIDE = f"""
{_MODULES} | while read -r folder; do
  mkdir -p "$kept/${{folder%/*}}"; mv "$folder" "$kept/$folder"
done
"""
_SAME_INDEX = """
[ -z "$PIP_INDEX_URL" ] || [ -n "$UV_DEFAULT_INDEX$UV_INDEX_URL" ] ||
  export UV_DEFAULT_INDEX="$PIP_INDEX_URL"
"""
# Only pip leaves bytecode, and without it every test run would compile each dependency again.
_COMPILE = """
python -m compileall -qq -j0 -x 'site-packages/(.*/tests|mypyc?|basedpyright)/' \\
  "$VIRTUAL_ENV"/lib >/dev/null 2>&1 || true"""
_ADVICE = (
    (r"(?i)no space left on device", "Free space on the disk"),
    (
        r"CERTIFICATE_VERIFY|x509|SELF_SIGNED|local issuer",
        "Name your CA file in `repository.ca_bundle`",
    ),
    (r"\b(E?40[13]|Unauthorized|could not read Username)\b", "Fill in `repository.credentials`"),
    (r"ensurepip", "Install Python's venv module (python3-venv on Debian)"),
    (
        r"different Python|Python requirement",
        "Set `repository.python` or `repository.image`",
    ),
    (r"name resolution|ENOTFOUND|no such host|NewConnectionError", "Check the network and proxy"),
)


class InstallFailed(InputError):
    """The install command did, so another may work."""


@dataclass(frozen=True)
class Installation:
    tree: Tree
    neighbours: dict[str, Tree]  # folders outside the repository that it depends on
    settings: RepositorySettings
    site: BuildPlace
    recipe: InstallScripts
    credentials: Credentials
    version: str
    log: Path

    @property
    def folder(self) -> str:
        """Deep enough that each neighbour's relative path stays inside the site."""
        depth = max((path.count("../") for path in self.neighbours), default=0)
        return f"{self.site.root}/source{'/in' * depth}"

    def run(self, builder: Builder) -> Tree:
        """Install, and return the files that this adds to the repository."""
        builder.install(f"mkdir -p {shlex.quote(self.folder)}")
        generated = self._install(builder) if self.settings.install else Tree()
        self._remove_copies(builder)
        self._refuse_leaks(builder, generated)
        return generated

    def _install(self, builder: Builder) -> Tree:
        for path, tree in {".": self.tree, **self.neighbours}.items():
            builder.write(tree.files, posixpath.normpath(f"{self.folder}/{path}"))
        command = f"(\n{self.settings.install}\n)"
        variables = {**self.settings.env, **self.credentials.variables}
        steps = [self.recipe.before, command, self.recipe.after]
        if self.settings.language == "python":
            steps = [_SAME_INDEX, *steps, _COMPILE]
        script = "\n".join(steps)
        self._step(builder, script, variables | {"GSKILL_VERSION": self.version})
        links = _module_links(self._step(builder, _LIST_MODULES))
        root, folder = shlex.quote(self.site.root), shlex.quote(self.folder)
        self._step(builder, f'kept={root}/kept; mkdir "$kept"\n{_SET_MODULES_ASIDE}')
        after = builder.read(self.folder)
        self._step(
            builder,
            f"cd /; rm -rf {folder}; mv {root}/kept {folder}\n"
            f"ln -s {folder} {root}/project; chmod -R go+rX {root}",
        )
        return Tree(self._generated(after) | links)

    def _generated(self, after: Tree) -> dict[str, File]:
        sources = source_files(self.tree, self.settings)
        clean = {self.tree.files[path].data for path in sources}
        # Each member of a workspace has builds of its own.
        manifests = [p for p in self.tree.files if p.endswith(("/package.json", "/pyproject.toml"))]
        homes = ["", *(f"{posixpath.dirname(path)}/" for path in manifests)]
        stems = {_stem(path, homes) for path in sources}
        return {
            path: file
            for path, file in after.files.items()
            if path not in self.tree.files
            and not _DERIVED.search(path)
            and not (file.data and file.data in clean)
            and not (path.endswith(_COMPILED) and _stem(path, homes) in stems)
            and not any(path.startswith(home) and _BUILT.match(path, len(home)) for home in homes)
        }

    def _step(self, builder: Builder, script: str, variables: dict[str, str] | None = None) -> str:
        result = builder.install(f"cd {shlex.quote(self.folder)}\n{script}", variables)
        if not result.exit_code:
            return result.output
        output = self.credentials.redact(result.output)
        write_atomically(self.log, output.encode())
        if refusal := re.search(r"(?m)^gskill stops: (.*)", output):  # no other command would help
            raise InputError(refusal[1])
        cause = "it ran out of time" if result.timed_out else _cause(output, result.exit_code)
        known = (advice for sign, advice in _ADVICE if re.search(sign, output))
        advice = next(known, "Correct `repository.install` in the config")
        raise InstallFailed(f"The install step failed ({cause}). {advice}; the log is {self.log}.")

    def _remove_copies(self, builder: Builder) -> None:
        root = self.site.root
        copies = copied_files(
            builder, "/" if self.site.in_image else root, self.tree, self.settings
        )
        if self.settings.language == "python":
            python = f"{root}/venv/bin/python" if self.settings.install else "python"
            found = installed_copies(builder, python, self.tree, self.settings)
            # The project may be among the dependencies of its own package manager.
            found += installed_copies(builder, f"{root}/tools/bin/python", self.tree, self.settings)
            copies += [path for path in found if self.site.in_image or path.startswith(f"{root}/")]
        for start in range(0, len(copies), 200):
            self._step(builder, shlex.join(["rm", "-rf", *copies[start : start + 200]]))

    def _refuse_leaks(self, builder: Builder, generated: Tree) -> None:
        if not (secrets := self.credentials.secrets):
            return
        leaks = [
            path
            for path, file in generated.files.items()
            if any(os.fsencode(secret) in file.data for secret in secrets)
        ]
        # The engine writes /etc/hostname as the container starts.
        area = (
            "/ -xdev -cnewer /etc/hostname" if self.site.in_image else shlex.quote(self.site.root)
        )
        search = f'find {area} -type f -exec grep -lF -e "$SECRETS" {{}} + 2>/dev/null || true'
        leaks += self._step(builder, search, {"SECRETS": "\n".join(secrets)}).splitlines()
        if leaks:
            raise InputError(
                f"The install step left a credential in {leaks[0]}, so nothing was kept. "
                "Make `install` remove that file."
            )


def _stem(path: str, homes: list[str]) -> str:
    """The same for src/a/b.ts and lib/a/b.js, or for a/b.py and a/b.abi3.so."""
    home = max((home for home in homes if path.startswith(home)), key=len)
    return home + re.sub(r"^(src|lib)/|\.[^/]*$", "", path.removeprefix(home))


def _module_links(listing: str) -> dict[str, File]:
    """Links that stand in for node_modules. One that stays in the repository, as a workspace's
    package does, is kept as it is, so that it leads to the patched code.
    """
    links = {}
    for line in listing.splitlines():
        entry, _, target = line.removeprefix("./").partition("\t")
        parent, name = posixpath.split(entry)
        if name.startswith("@") and not target:
            continue
        if not target or posixpath.normpath(posixpath.join(parent, target)).startswith(("..", "/")):
            target = "../" * entry.count("/") + f"{INSTALLED}/{entry}"
        links[entry] = File(target.encode(), link=True)
    return links


def _cause(output: str, exit_code: int) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    telling = [
        line
        for line in lines
        if re.search(r"(?i)error|ERR[!_]|fatal|not found", line)
        and not re.search(r"(?i)complete log|subprocess|note:|^npm \S+\s*(code \S+)?$", line)
    ]
    return one_line((telling or lines[-1:] or [f"exit {exit_code}"])[0], 200)
