"""Showing a folder of programs inside sandboxes: a mount, or under Docker a layer of the image."""

import platform
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

from gskill.core.digest import digest_json
from gskill.core.sandbox import Environment
from gskill.sandbox.engine import connect, describe_image, engine_faults, find_image, pin_image
from gskill.sandbox.images import REPOSITORY, building_on
from gskill.sandbox.installing import INSTALL_SECONDS

_IN_IMAGES = "opt/gskill-programs"


def processor_of(environment: Environment) -> str:
    """Such as amd64 or aarch64. An engine may be on another kind of machine than gskill."""
    if environment.image:
        return str(describe_image(pin_image(environment.image))["Architecture"])
    return platform.machine()


def with_folder(environment: Environment, folder: Path) -> tuple[Environment, str]:
    """An environment that has `folder`, and its path there. The name must tell its content."""
    if not environment.image:
        return replace(environment, mounts=(*environment.mounts, str(folder))), str(folder)
    base, inside = pin_image(environment.image), f"{_IN_IMAGES}/{folder.name}"
    key = digest_json([base, inside])[:32]
    image = find_image(f"{REPOSITORY}:{key}") or _add_layer(base, folder, inside, key)
    return replace(environment, image=image), f"/{inside}"


def _add_layer(base: str, folder: Path, inside: str, key: str) -> str:
    with tempfile.TemporaryFile() as packed, building_on(base) as builder:
        with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(folder, inside, filter=_owned_by_root)
        packed.seek(0)
        with engine_faults():
            connect(INSTALL_SECONDS).put_archive(builder.id, "/", packed)
        return builder.commit(key)


def _owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry
