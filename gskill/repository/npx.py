"""Packages that the team's commands would fetch with `npx`, installed ahead of time.

npx first looks among the global programs for one whose name is its argument, so that is where each
is linked. None of their code runs outside a sandbox.
"""

import re
import shlex
from dataclasses import replace

from gskill.core.tree import Tree
from gskill.repository.languages.base import InstallScripts
from gskill.repository.sources import text_of
from gskill.repository.typed import typed_commands

_CALL = r"(?<![\w./-])npx(?: -y| --yes)* ([a-z][\w.-]*(?:@[\w.^~-]+)?)(?![^\s;&|)])"
_MOST = 5
_INSTALL = """
for_npx() {
  name=${2%@*}
  [ -z "$(find . -maxdepth 5 -path "*/node_modules/.bin/$2")" ] || return 0
  mkdir -p "$1/bin" "$1/lib" "$1/$2"
  (cd "$1/$2"; npm install --prefix . --ignore-scripts --no-audit --no-fund "$2") || return 0
  [ ! -e "$1/$2/node_modules/.bin/$name" ] || ln -s "$1/$2/node_modules/.bin/$name" "$1/bin/$2"
  # A release of the project itself would give its fixes away.
  [ -z "$3" ] || rm -rf "$1/$2/node_modules/$3"
}"""


def with_npx_packages(scripts: InstallScripts, tree: Tree, root: str) -> InstallScripts:
    """Add the packages to a language's scripts. With no npm, they are left out."""
    own = re.search(r'"name"\s*:\s*"((?:@[\w.-]+/)?\w[\w.-]*)"', text_of(tree, "package.json"))
    own_name = own[1] if own else ""
    named = typed_commands(tree).find(_CALL)
    wanted = [package for package in named if package.partition("@")[0] != own_name][:_MOST]
    if not wanted:
        return scripts
    folder = f"{root}/npx"
    calls = [shlex.join(["for_npx", folder, package, own_name]) for package in wanted]
    variables = {"npm_config_prefix": folder, "npm_config_offline": "true"}
    environment = scripts.environment
    environment = replace(environment, variables={**environment.variables, **variables})
    after = "\n".join([scripts.after, _INSTALL, *calls])
    return replace(scripts, environment=environment, after=after)
