"""Build the HTML report with Hugo."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from mitpack import __version__, pack
from mitpack.errors import InputError
from mitpack.files import read_fact, write_whole, writing
from mitpack.publishing.view import comparison_view
from mitpack.records.comparison import Comparison, with_steps

PAGE = "index.html"
FIGURES = "comparisons.json"
_SIGNATURE = '<meta name="generator" content="mitpack'


def as_json(comparisons: Sequence[Comparison]) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"comparisons": comparisons})) + b"\n"


def write_report(comparisons: Sequence[Comparison], output: Path) -> Path:
    """Write the page and its figures into `output`, and return the page. Only an earlier report is replaced."""
    hugo = shutil.which("hugo")
    if hugo is None:
        raise InputError(
            "hugo is not on PATH, and it builds the report. Install Hugo 0.131 or later, or use the image."
        )
    page = output / PAGE
    with writing(output, "Free some space or mend its permissions, or choose another folder with --output."):
        if (page.exists() or (output / FIGURES).exists()) and _SIGNATURE not in (read_fact(page) or ""):
            raise InputError(f"{output}: it holds files that are no mitpack report. Choose another --output folder.")
        output.mkdir(parents=True, exist_ok=True)
        # Beside the output, as a read-only container may have no other place to write.
        with tempfile.TemporaryDirectory(prefix=".mitpack-", dir=output.absolute()) as folder:
            write_whole(page, _render(hugo, Path(folder), comparisons))
        write_whole(output / FIGURES, as_json(comparisons))
    return page


def _render(hugo: str, site: Path, comparisons: Sequence[Comparison]) -> bytes:
    for source in (pack.SITE / "hugo.toml", *pack.SITE.glob("assets/**/*.*"), *pack.SITE.glob("layouts/**/*.*")):
        copy = site / source.relative_to(pack.SITE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    views = list(map(comparison_view, with_steps(comparisons)))
    report = {"version": __version__, "figures": FIGURES, "comparisons": views}
    (site / "assets/report.json").write_bytes(msgspec.json.encode(report))
    # Hugo takes settings from any HUGO_* variable, so it gets none of the caller's.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(site), "TMPDIR": str(site)}
    done = subprocess.run([hugo], cwd=site, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{hugo} failed. Use Hugo 0.131 or later, or the image. It said:\n{done.stdout}{done.stderr}")
    return (site / "public" / PAGE).read_bytes()
