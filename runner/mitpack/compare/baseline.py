"""Choose the side that costs are taken against."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from mitpack.compare.differences import older_side, reference_of_study
from mitpack.compare.sides import Side
from mitpack.errors import InputError, suggest
from mitpack.host.bootflags import switched_off
from mitpack.host.state import state, vulnerable_lines, weakening_flags
from mitpack.records.comparison import BaselineDoubt
from mitpack.records.host import Observation
from mitpack.records.run import normal_name

# Which of partial and kernel-only protects less depends on the lines, so they share a rank.
_STATE_RANKS = {"unprotected": 0, "unknown": 1, "partial": 2, "kernel-only": 2, "full": 3}
_SIDES_OF_AN_UPDATE = {"old", "new"}
"""The labels that a study of an update gives its boots."""


class Protection(NamedTuple):
    """Sorts sides from the least protected to the most. An earlier field outweighs all later ones."""

    state_rank: int
    fewer_vulnerable_lines: int
    fewer_flags_off: int
    has_ibpb: bool
    opt_in_mitigations: int
    smt_off: bool
    microcode_revision: int
    """Later microcode adds mitigations that no line need show."""


def protection(side: Side) -> Protection:
    observed = side.observed or Observation(vulnerabilities={})
    store_bypass = (observed.process.store_bypass or "").endswith("mitigated")
    indirect_branch = (observed.process.indirect_branch or "").endswith("disabled")
    revision = re.match(r"0x[0-9a-f]{1,16}", observed.microcode or "")
    return Protection(
        state_rank=_STATE_RANKS[state(observed)],
        fewer_vulnerable_lines=-len(vulnerable_lines(observed)),
        fewer_flags_off=-len(weakening_flags(observed)),
        has_ibpb=observed.ibpb is not False,
        opt_in_mitigations=[store_bypass, indirect_branch].count(True),
        smt_off=observed.smt == "off",
        microcode_revision=int(revision[0], 16) if revision else 0,
    )


def comes_before(one: Side, other: Side) -> bool:
    """Whether `one` is the older side of an update or, where something was switched, the less protected.

    An update often reports a flaw that the older kernel didn't know of. That doesn't make it the less protected.
    """
    older = older_side(one, other)
    if older is not None:
        return older is one
    return protection(one) < protection(other)


def default_baseline(sides: Sequence[Side]) -> Side:
    """The least protected of the sides that are no update of another, or else the first.

    A study of an update knows its old side, even if the new one has lost its microcode.
    """
    if _is_one_study(sides) and {side.label for side in sides} == _SIDES_OF_AN_UPDATE:
        return next(side for side in sides if side.label == "old")
    oldest = [
        side for side in sides if not any(older_side(side, other) is other for other in sides if other is not side)
    ]
    return min(oldest or sides, key=protection)


def _is_one_study(sides: Sequence[Side]) -> bool:
    studies = {part.run.plan.study if part.run.plan else None for side in sides for part in side.parts}
    return len(studies) == 1 and None not in studies


def doubt(baseline: Side, candidate: Side) -> BaselineDoubt | None:
    """Why a baseline that nobody named may not be the condition from before the change."""
    if _is_one_study([baseline, candidate]):
        return None
    if not baseline.observed or not candidate.observed or not comes_before(baseline, candidate):
        return "file-order"
    before, after = _first_measured(baseline), _first_measured(candidate)
    if before is None or after is None or before >= after:
        return "not-measured-first"
    return None


def _first_measured(side: Side) -> datetime | None:
    """An import's own time says nothing of when it was measured."""
    starts = [part.run.started for part in side.parts if part.run.kind != "imported"]
    return min(filter(None, starts), default=None)


def is_weakened(side: Side, sides: Sequence[Side]) -> bool:
    """Whether it switches off something that another protected side leaves on. It is then not the host's default."""
    protected = [other for other in sides if other.observed and state(other.observed) != "unprotected"]
    return any(_flags_off(side) - _flags_off(other) for other in protected)


def hub_of_study(sides: Sequence[Side]) -> Side | None:
    """The protected side of a study that switches mitigations off one at a time. The others compare with it alone."""
    if reference := reference_of_study(sides):
        return reference
    plans = [part.run.plan for side in sides for part in side.parts]
    if len(sides) < 3 or not all(plan and plan.study for plan in plans):
        return None
    for side in sides:
        if all(_flags_off(side) < _flags_off(other) for other in sides if other is not side):
            return side
    return None


def _flags_off(side: Side) -> set[str]:
    return set(switched_off(side.observed.boot_flags)) if side.observed else set()


def named(sides: Sequence[Side], wanted: str | None) -> Side | None:
    """The side that --baseline means, if it is one of these."""
    if wanted is None:
        return None
    matching = [side for side in sides if side.name == normal_name(wanted)]
    if not matching:
        matching = [side for side in sides if side.label == normal_name(wanted)]
    if len(matching) > 1:
        names = ", ".join(side.name for side in sides)
        raise InputError(f"--baseline {wanted}: several conditions have this label. Choose from: {names}.")
    return matching[0] if matching else None


def check_name(sides: Sequence[Side], wanted: str | None) -> None:
    if wanted is not None and not any(normal_name(wanted) in (side.name, side.label) for side in sides):
        names = {side.name for side in sides}
        raise InputError(f"--baseline {wanted}: no condition has this name. {suggest(wanted, names)}")
