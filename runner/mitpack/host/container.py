"""Which container runtime this process is under, and how the image is mounted."""

import os
from pathlib import Path

from mitpack.files import read_fact
from mitpack.host.mounts import file_system

_SQUASHFS_NAME_MAX = 256  # Other file systems stop at 255, and an overlay reports the most of its layers.


def runtime() -> str:
    if Path("/.singularity.d").is_dir():
        return "apptainer"
    # Podman's marker file can be missing from a read-only container.
    if os.environ.get("container") == "podman" or Path("/run/.containerenv").exists():  # noqa: SIM112
        return "podman"
    return "docker" if Path("/.dockerenv").exists() else "none"


def image_mount() -> str | None:
    mounted = file_system(Path("/"))
    if runtime() != "apptainer" or mounted != "overlay":
        return mounted
    # Apptainer lays an overlay over the image, whichever way it has mounted that.
    if os.statvfs("/").f_namemax != _SQUASHFS_NAME_MAX:
        return "unpacked folder"
    looped = {Path(read_fact(path) or "").name for path in Path("/sys/block").glob("loop*/loop/backing_file")}
    return "squashfs" if Path(os.environ.get("APPTAINER_CONTAINER", "")).name in looped else "squashfuse"
