"""Go: downloaded modules, and a build cache that holds the dependencies but not the repository."""

import re
import shlex
import subprocess
from typing import Any

from gskill.core.sandbox import Environment
from gskill.core.tree import Tree
from gskill.repository.languages.base import BuildPlace, InstallScripts, Language, find_program
from gskill.repository.settings import RepositorySettings
from gskill.repository.sources import text_of

# Without it, every sandbox would compile the standard library and each dependency again.
_WARM_CACHE = """
gskill_packages=$(go list -e -deps -test -f \\
  '{{if not .Error}}{{if .Standard}}{{.ImportPath}}{{else if .Module}}{{if not .Module.Main}}\
{{.ImportPath}}{{end}}{{end}}{{end}}' ./... | grep -v '[ []' || true)
export GOCACHE={cache}
mkdir -p "$GOCACHE"
go build $gskill_packages testing || true
rm -f "$GOCACHE/trim.txt"
"""


def detect(tree: Tree) -> dict[str, Any]:
    vendored = "vendor/modules.txt" in tree.files
    # A module replaced by a neighbouring folder is out of a sandbox's reach unless it is copied in.
    neighbours = re.search(r"=>\s*\.\./", text_of(tree, "go.mod"))
    return {
        "sources": ["."],
        "install": "true" if vendored else "go mod vendor" if neighbours else "go mod download",
        "test": "go test -vet=off ./...",
        "runner": "go",
    }


def image(tree: Tree) -> str:
    """The newest Go builds what any older one did, unless the module asks for its own."""
    toolchain = re.search(r"^toolchain go(1\.\d+)", text_of(tree, "go.mod"), re.MULTILINE)
    return f"golang:{toolchain[1] if toolchain else 1}"


def recipe(tree: Tree, settings: RepositorySettings, site: BuildPlace) -> InstallScripts:
    modules, cache = f"{site.root}/modules", shlex.quote(f"{site.root}/compiled")
    toolchain = () if site.in_image else (_toolchain(),)
    path = tuple(f"{root}/bin" for root in toolchain)
    if not settings.install:
        return InstallScripts(
            Environment(variables={"GOPROXY": "off"}, path=path, mounts=toolchain)
        )
    environment = Environment(
        variables={"GOMODCACHE": modules, "GOPROXY": "off"},
        # Links, since Go must write to its cache and a copy would be slow.
        setup=f'to=$(go env GOCACHE) && mkdir -p "$to" && '
        f'{{ cp -Rs {cache}/. "$to" 2>/dev/null || cp -R {cache}/. "$to"; }}',
        path=path,
        mounts=toolchain,
    )
    before = f'export GOMODCACHE={shlex.quote(modules)} GOCACHE="${{TMPDIR:-$HOME}}/go-build"'
    return InstallScripts(environment, before, _WARM_CACHE.replace("{cache}", cache))


def _toolchain() -> str:
    program = find_program("go")
    asked = subprocess.run([program, "env", "GOROOT"], capture_output=True, text=True, cwd="/")
    return asked.stdout.strip() or str(program.parents[1])


LANGUAGE = Language(
    manifests=("go.mod",),
    detect=detect,
    image=image,
    recipe=recipe,
    runners={"go": r"\bgo test\b"},
    build_inputs=r"go\.(mod|sum|work|work\.sum)",
    program="go",
    tripwire='func init() { panic("gskill") }',
)
