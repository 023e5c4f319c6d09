"""Small scripts in front of package managers, so that their commands hold in a sandbox.

The dependencies are installed already and cannot be changed, and the project is not installed
anew, since the workspace is used in place. A launcher adds the options that say so to the verbs
that install, and starts the real program.
"""

import shlex
from collections.abc import Mapping


def write_launcher(
    path: str, program: str, options: Mapping[str, str], variables: Mapping[str, str] | None = None
) -> str:
    """Return shell that writes a launcher. `options` maps a `case` pattern to words to add.

    A pattern is matched with the arguments and one more space. The first match counts.
    """
    start = f'exec {shlex.quote(program)} "$@"'
    exports = [f"export {name}={shlex.quote(value)}" for name, value in (variables or {}).items()]
    arms = [f"  {pattern}) {start} {words} ;;" for pattern, words in options.items()]
    script = "\n".join(["#!/bin/sh", *exports, 'case "$* " in', *arms, "esac", start])
    target = shlex.quote(path)
    return f"rm -f {target}; printf '%s\\n' {shlex.quote(script)} >{target}; chmod 755 {target}"
