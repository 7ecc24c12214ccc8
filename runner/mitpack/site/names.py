"""Where each page is, and what things are called on it. An address that was released never changes."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from mitpack.host import contrasts
from mitpack.host.family_facts import family_facts
from mitpack.host.products import Products, products
from mitpack.records.classes import CLASSES, WorkloadClass
from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Mark, Pooled, Result
from mitpack.render.document import Line, Span
from mitpack.storage.writing import slug

FRONT = "index.html"
BENCHMARKS = "benchmarks/index.html"
SUBMISSIONS = "studies/index.html"
HISTORY = "history/index.html"
SIDE_BY_SIDE = "side-by-side/index.html"
METHOD = "method/index.html"
SUBMIT = "submit/index.html"
DOWNLOADS = "downloads/index.html"
ALL_FIGURES = "figures.csv"

CLASS_ORDER: list[WorkloadClass | None] = [*CLASSES, None]
_FIRST_CONTRASTS = (Contrast("all"), Contrast("kernel"), Contrast("microcode"), Contrast("smt"))
_LIVE_CONTRASTS = {
    Contrast("live", "ssbd"): "SSBD, switched live",
    Contrast("live", "indirect-branch"): "STIBP and IBPB, switched live",
}


@cache
def segment(name: str) -> str:
    """Any name as one part of a path, and no two names as the same."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_+-]{0,63}", name) and "--" not in name:
        return name
    return f"{slug(name).lower() or 'x'}--{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def family_page(family: str) -> str:
    return f"families/{segment(family)}/index.html"


def family_history(family: str) -> str:
    return f"families/{segment(family)}/history.html"


def benchmark_page(benchmark: str) -> str:
    return f"benchmarks/{'/'.join(map(segment, benchmark.split('/', 1)))}/index.html"


def pool_page(pooled: Pooled) -> str:
    """The hash tells apart the pools of one name."""
    name = pooled.benchmark or pooled.workload_class or "other"
    subject = [pooled.contrast, pooled.workload_class, pooled.benchmark, pooled.revision, pooled.identity]
    digest = hashlib.sha256(repr([*subject, pooled.profile, pooled.nodes]).encode()).hexdigest()[:10]
    return f"families/{segment(pooled.family)}/pooled/{slug(name).lower()}--{digest}/index.html"


def submission_file(submission: str, name: str = "index.html") -> str:
    return f"studies/{submission}/{name}"


def machine_page(lab: str, machine: str) -> str:
    return f"history/{lab}/{segment(machine)}/index.html"


def anchor(contrast: Contrast) -> str:
    plain = contrast.replace(":", "-")
    return plain if re.fullmatch(r"[a-z0-9_+,-]{1,120}", plain) else segment(contrast)


def class_anchor(contrast: Contrast, workload_class: WorkloadClass | None) -> str:
    return f"{anchor(contrast)}.{workload_class or 'other'}"


def class_title(workload_class: WorkloadClass | None) -> str:
    return CLASSES[workload_class].title if workload_class else "Other workloads"


def short_class_title(workload_class: WorkloadClass | None) -> str:
    if workload_class is None:
        return "Other"
    return CLASSES[workload_class].short_title or class_title(workload_class)


def contrast_name(contrast: Contrast) -> str:
    return _LIVE_CONTRASTS.get(contrast) or contrasts.describe(contrast)


def in_order(found: Iterable[Contrast]) -> list[Contrast]:
    """The usual contrasts come first, and `other` comes last."""
    present = set(found)
    first = [name for name in _FIRST_CONTRASTS if name in present]
    return first + sorted(present.difference(first), key=lambda contrast: (contrast.kind == "other", contrast))


def marked(marks: Iterable[Mark]) -> list[Span]:
    return [Span("published elsewhere" if mark == "published" else mark, style="mark") for mark in marks]


def details(entry: Entry) -> str:
    """What tells it from other entries of the same name."""
    parts = []
    if isinstance(entry, Result) and entry.scratch:
        parts.append(f"on {entry.scratch}")
    if entry.nodes > 1:
        parts.append(f"{entry.nodes} nodes")
    if entry.profile == "quick":
        parts.append("quick profile")
    if entry.revision not in (None, 1):
        parts.append(f"revision {entry.revision}")
    if entry.stand_in:
        parts.append("stand-in" if entry.benchmark else "with stand-ins")
    return ", ".join(parts)


@cache
def family_title(family: str) -> str:
    known = family_facts().get(family) or products().get(family)
    return known.title if known else family


def of_family(line: Line, family: str) -> Line:
    """The line, which a filter then finds by the family's products too."""
    return replace(line, words=family, patterns=products().get(family, Products()).patterns)
