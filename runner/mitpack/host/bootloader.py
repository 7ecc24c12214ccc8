"""The commands that set a host's boot flags. mitpack prints them, and never runs them."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from mitpack.host.bootflags import name_of
from mitpack.records.study import PLAIN_FLAG

_FOLDER = "/etc/default/grub.d"
_FILE = f"{_FOLDER}/mitpack.cfg"
_VARIABLES = ("GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT")


class Commands(Struct, frozen=True):
    """To be run as root, and followed by a reboot."""

    grubby: tuple[str, ...]
    debian: tuple[str, ...]


def commands(wanted: Sequence[str], managed: Collection[str], found: Sequence[str]) -> Commands:
    """Set the flags with the `managed` names as in `wanted`, from whichever other condition.

    `found` are the flags that the host's own settings may hold.
    """
    plain = {flag for flag in (*wanted, *found, *managed) if re.match(PLAIN_FLAG, flag)}
    added = [flag for flag in wanted if name_of(flag) in managed and flag in plain]
    # grubby's --args replaces the value of a flag that is there.
    removed = sorted(plain.intersection(managed) - set(map(name_of, added)))
    changes = [
        f"--{key}={shlex.quote(' '.join(own))}" for key, own in (("remove-args", removed), ("args", added)) if own
    ]
    unwanted = [flag for flag in found if name_of(flag) in managed and flag in plain and flag not in added]
    return Commands(
        grubby=(" ".join(["grubby --update-kernel=ALL", *changes]),) if changes else (),
        debian=(*_drop_in(added, unwanted), "update-grub"),
    )


def _drop_in(added: Sequence[str], unwanted: Sequence[str]) -> Iterator[str]:
    """A file of mitpack's own, which is read after /etc/default/grub. The recovery entries get no new flag."""
    script = ";".join(f"s/ {flag} / /g" for flag in unwanted)
    lines = [f'{name}=$(echo " ${name} " | sed "{script}")' for name in _VARIABLES if unwanted]
    lines += [f'{_VARIABLES[1]}="${_VARIABLES[1]} {" ".join(added)}"'] * bool(added)
    yield f"mkdir -p {_FOLDER}" if lines else f"rm -f {_FILE}"
    yield from (f"echo {shlex.quote(line)} {'>>' if index else '>'} {_FILE}" for index, line in enumerate(lines))
