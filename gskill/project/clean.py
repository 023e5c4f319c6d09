"""Remove what killed runs left, for `gskill clean`. Tasks and runs are never touched."""

from contextlib import suppress

from gskill.core.errors import Fault
from gskill.disk.files import cache_folder, locked
from gskill.disk.trees import remove_folder
from gskill.repository.store import entries
from gskill.sandbox.endpoint import missing_socket
from gskill.sandbox.images import remove_images
from gskill.sandbox.select import sweep


def clean(*, environments: bool = False) -> list[str]:
    """Remove what killed runs left, and return the names of what was removed.

    With `environments`, every environment that was built is removed too.
    """
    removed = sweep()
    for entry in entries():
        with locked(entry.lock):
            if entry.folder.exists() and (environments or not entry.finished):
                entry.remove()
                removed.append(str(entry.folder))
    if environments and (programs := cache_folder() / "agents").exists():
        remove_folder(programs)
        removed.append(str(programs))
    if environments and not missing_socket():
        with suppress(Fault):
            removed += [f"image {name}" for name in remove_images()]
    return removed
