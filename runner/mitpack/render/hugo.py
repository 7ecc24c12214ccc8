"""Turn pages into HTML with Hugo."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from mitpack import __version__, pack
from mitpack.errors import InputError
from mitpack.files import MIB
from mitpack.render import glossary
from mitpack.render.document import Frame, Page

# Hugo keeps all its data in memory, at some thirty times the size.
_BATCH_BYTES = 6 * MIB
# The spaces within "+2 to +16%" and "[+1.0, +2.0]". Two dates are too long to keep on one line.
_WITHIN_A_RANGE = re.compile(rb" to (?<=[\d%] to )(?=[+-]?\d(?!\d{3}-))|, (?<=\d, )(?=[+-][\d.e+]+\])")
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


def find_hugo() -> str:
    if hugo := shutil.which("hugo"):
        return hugo
    raise InputError("hugo is not on PATH, and it builds the pages. Install Hugo 0.131 or later, or use the image.")


def render(pages: Iterable[Page], frame: Frame, folder: Path) -> int:
    """Write each page at its path in `folder`, and count them."""
    batch: dict[str, bytes] = {}
    count = size = 0
    for page in pages:
        batch[page.path] = _data(page, frame)
        count += 1
        size += len(batch[page.path])
        if size > _BATCH_BYTES:
            _render_batch(batch, frame, folder)
            batch, size = {}, 0
    if batch:
        _render_batch(batch, frame, folder)
    return count


def _data(page: Page, frame: Frame) -> bytes:
    """What the layouts get: the page with its terms explained, and with ranges that don't break across lines."""
    root = "../" * page.path.count("/")
    data = msgspec.json.encode({"page": glossary.explained(page), "frame": frame, "root": root, "version": __version__})
    return _WITHIN_A_RANGE.sub(lambda found: found[0].replace(b" ", _NO_BREAK_SPACE), data)


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _render_batch(batch: dict[str, bytes], frame: Frame, folder: Path) -> None:
    """A page's data is an asset and its content file is empty, so that Hugo never reads users' text as markup."""
    # Within the output, as a read-only container may have no other place to write.
    with tempfile.TemporaryDirectory(prefix=".hugo-", dir=folder.absolute()) as name:
        hugo, site = find_hugo(), Path(name)
        for source in (pack.SITE / "hugo.toml", *pack.SITE.glob("assets/**/*.*"), *pack.SITE.glob("layouts/**/*.*")):
            _put(site / source.relative_to(pack.SITE), source.read_bytes())
        _put(site / "config/_default/params.json", msgspec.json.encode({"method_page": frame.method_page}))
        for number, data in enumerate(batch.values()):
            _put(site / f"assets/pages/{number}.json", data)
            _put(site / f"content/{number}.md", b"+++\n+++\n")
        # Hugo takes settings from any HUGO_* variable, so it gets none of the caller's.
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": name, "TMPDIR": name}
        done = subprocess.run([hugo], cwd=site, env=environment, capture_output=True, text=True, errors="replace")
        if done.returncode:
            said = f"It said:\n{done.stdout}{done.stderr}"
            raise InputError(f"{hugo} failed. Use Hugo 0.131 or later, or the image. {said}")
        for number, path in enumerate(batch):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (site / f"public/{number}/index.html").replace(folder / path)
