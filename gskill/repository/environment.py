"""The environment that a repository's tests need, built once for each content."""

import os
import posixpath
import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.tree import Tree
from gskill.disk.files import locked
from gskill.repository.builders import building_here
from gskill.repository.copies import installed_copies
from gskill.repository.credentials import Credentials
from gskill.repository.git import ask_git
from gskill.repository.install import Installation
from gskill.repository.languages import LANGUAGES
from gskill.repository.languages.base import BuildPlace, InstallScripts
from gskill.repository.languages.python_versions import choose_interpreter
from gskill.repository.npx import with_npx_packages
from gskill.repository.settings import RepositorySettings
from gskill.repository.snapshot import take_snapshot
from gskill.repository.sources import build_inputs
from gskill.repository.store import FORMAT, BuiltEnvironment, CacheEntry
from gskill.repository.toolchains import typed_tools, with_toolchains
from gskill.sandbox.dockerfile import build_dockerfile
from gskill.sandbox.engine import find_image, pin_image
from gskill.sandbox.images import building_on
from gskill.sandbox.interpreter import find_interpreter

_IN_IMAGE = BuildPlace("/opt/gskill", in_image=True)


@dataclass(frozen=True)
class EnvironmentInputs:
    """What an environment is built from: an image for Docker, and else a folder in the cache."""

    root: Path
    tree: Tree
    settings: RepositorySettings
    for_docker: bool

    @property
    def base_image(self) -> str:
        return self.settings.image or LANGUAGES[self.settings.language].image(self.tree)

    def find(self) -> BuiltEnvironment | None:
        """The environment, if it needs no building."""
        if not self.for_docker and not self.settings.install:
            recipe = self._recipe(BuildPlace("", in_image=False))
            return self._completed(BuiltEnvironment(recipe.environment))
        built = self._entry().load()
        return self._completed(built) if built else None

    def build(self, progress: Progress) -> BuiltEnvironment:
        if found := self.find():
            return found
        credentials = Credentials.gather(self.settings.credentials)
        base = self._fetch_base(progress) if self.for_docker else ""
        entry = self._entry()
        with locked(entry.lock):  # of two builds at once, the second finds the first one's work
            if not (built := entry.load()):
                progress.say(f"Building the environment, once: {self.settings.install or base}")
                entry.remove()
                try:
                    built = self._install(entry, base, credentials)
                except BaseException:
                    entry.remove()
                    raise
                entry.save(built)
        return self._completed(built)

    def _recipe(self, site: BuildPlace) -> InstallScripts:
        scripts = LANGUAGES[self.settings.language].recipe(self.tree, self.settings, site)
        if not self.settings.install:
            return scripts
        return with_npx_packages(scripts, self.tree, site.root)

    @cached_property
    def _neighbours(self) -> dict[str, Tree]:
        paths = [os.path.normpath(path) for path in self.settings.include if path.startswith("../")]
        for path in paths:
            if not (self.root / path).is_dir() or self.root.is_relative_to(
                (self.root / path).resolve()
            ):
                raise InputError(
                    f"{path} is not a folder beside the repository. Correct `repository.include`."
                )
        return {path: take_snapshot(self.root / path, RepositorySettings()).tree for path in paths}

    def _entry(self) -> CacheEntry:
        settings = self.settings
        commands = f"{settings.install} {settings.dockerfile}"
        if self.for_docker:
            basis = settings.dockerfile or find_image(self.base_image)
        elif settings.language == "python":
            basis = str(Path(choose_interpreter(self.tree, settings.python).executable).resolve())
        else:
            basis = None
        content = [
            FORMAT,
            basis,
            settings.model_dump(include={"language", "sources", "install"}),
            asdict(self._recipe(replace(_IN_IMAGE, in_image=self.for_docker))),
            self._build_inputs(commands).digest,
            {path: tree.digest for path, tree in self._neighbours.items()},
            settings.env,
        ]
        return CacheEntry(digest_json(content)[:20])

    def _build_inputs(self, commands: str) -> Tree:
        inputs = build_inputs(self.tree, commands, (x.build_inputs for x in LANGUAGES.values()))
        if self.settings.language != "rust":
            return inputs
        # Its own code is compiled by each test run, unlike that of an extension.
        return Tree({p: file for p, file in inputs.files.items() if not p.endswith(".rs")})

    def _fetch_base(self, progress: Progress) -> str:
        dockerfile = self.settings.dockerfile
        if not dockerfile:
            if not find_image(self.base_image):
                progress.say(f"Pulling {self.base_image}")
                pin_image(self.base_image)
            return self.base_image
        if os.path.normpath(dockerfile) not in self.tree.files:
            raise InputError(f"There is no {dockerfile}. Correct `repository.dockerfile`.")
        progress.say(f"Building {dockerfile}")
        return build_dockerfile(self.tree, os.path.normpath(dockerfile))

    def _install(self, entry: CacheEntry, base: str, credentials: Credentials) -> BuiltEnvironment:
        site = _IN_IMAGE if self.for_docker else BuildPlace(str(entry.site), in_image=False)
        recipe, settings = self._recipe(site), self.settings
        installation = Installation(
            self.tree,
            self._neighbours,
            settings,
            site,
            recipe,
            credentials,
            self._version(),
            entry.log,
        )
        ca_bundle = self.root / settings.ca_bundle.expanduser() if settings.ca_bundle else None
        environment = recipe.environment
        if self.for_docker:
            with building_on(base, ca_bundle) as builder:
                builder.write(credentials.home_files, builder.home)
                builder.install('chmod -R go-rwx "$HOME"')  # ssh refuses a key that others can read
                generated = installation.run(builder)
                environment = replace(environment, image=builder.commit(entry.key))
        else:
            with building_here(ca_bundle) as here:
                generated = installation.run(here)
            environment = replace(environment, mounts=(*environment.mounts, site.root))
        return BuiltEnvironment(environment, generated)

    def _version(self) -> str:
        tag = re.search(r"\d+(\.\d+)+", ask_git(self.root, "describe", "--tags", "--abbrev=0"))
        return tag[0] if tag else "0.0.0"

    def _completed(self, built: BuiltEnvironment) -> BuiltEnvironment:
        """With the settings that need no new build."""
        environment, settings = built.environment, self.settings
        variables = {**environment.variables, **settings.env}
        if paths := [
            v["PYTHONPATH"] for v in (environment.variables, settings.env) if "PYTHONPATH" in v
        ]:
            variables["PYTHONPATH"] = ":".join(paths)
        setup = "\n".join(filter(None, (environment.setup, settings.setup))) or None
        hidden = () if self.for_docker else self._hidden()
        completed = replace(environment, variables=variables, setup=setup, hidden=hidden)
        if not self.for_docker:
            scripts = [path for path in built.generated.files if "node_modules/.bin/" in path]
            commands = (settings.test, settings.setup or "", *settings.checks)
            commands += typed_tools(self.tree)
            completed = with_toolchains(completed, commands, map(posixpath.basename, scripts))
        return replace(built, environment=completed)

    def _hidden(self) -> tuple[str, ...]:
        """The user's own interpreter is never changed, so its copy of the code is covered up."""
        hidden = [str(self.root)] if self.root.is_relative_to("/usr") else []
        if self.settings.language == "python" and not self.settings.install:
            python = find_interpreter(self.settings.python).executable
            with building_here(None) as here:
                hidden += installed_copies(here, python, self.tree, self.settings)
        return tuple(hidden)
