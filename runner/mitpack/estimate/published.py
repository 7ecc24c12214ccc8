"""The estimate with no study: what published results allow, given the mitigations that are active.

The mitigation table puts each technique into a tier. This has what whole workloads lost in each tier, and
docs/estimates.md says how thin that evidence is. The summary of a run uses it, so it must not need SciPy.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from mitpack.estimate.model import CostRange, Estimator
from mitpack.host.charges import Charge, charges
from mitpack.host.family_facts import family_facts
from mitpack.host.mitigations import BY_NAME, Mode, Tier, Work
from mitpack.host.state import readings, state
from mitpack.records.cautions import Caution, CautionKind
from mitpack.records.classes import WorkloadClass, role_of
from mitpack.records.estimate import OpenCost, Origin, Protection, Published
from mitpack.records.host import Observation

_FLOOR_PCT = 2  # The default mitigations moved PARSEC by at most this on eight CPUs (Behrens 2022).


class _Evidence(Struct, frozen=True, kw_only=True):
    """A slope is the cost, in percent, of a job that spends all its time in the kernel."""

    highest_slope: float
    loop_slope: float
    """For a tight loop of system calls, most of whose cost shows as user time."""
    typical_slope: float | None
    worst: dict[WorkloadClass, Published]


_EVIDENCE = {
    Tier.NONE: _Evidence(highest_slope=0, loop_slope=0, typical_slope=None, worst={}),
    Tier.LIGHT: _Evidence(
        highest_slope=20,
        loop_slope=100,
        typical_slope=3,  # LEBench lost under 3% on the latest CPUs of Behrens 2022.
        worst={"services": Published(12, "a database on Sapphire Rapids", "Poimboeuf 2024")},
    ),
    Tier.MODERATE: _Evidence(
        highest_slope=100,
        loop_slope=400,
        typical_slope=None,
        worst={"io": Published(40, "fio's CPU time on one AMD host", "Parlay Primitives for MultiSSD")},
    ),
    Tier.HEAVY: _Evidence(
        highest_slope=210,  # MySQL had 17% of its time in the kernel.
        loop_slope=670,
        typical_slope=20,  # The fit to the twelve results of Loukeris 2019.
        worst={
            "services": Published(37.5, "MySQL under PTI", "Gregg 2018"),
            "compute": Published(16, "MILC on Knights Landing", "Oak Ridge 2018"),
            "hep": Published(5, "a transform job on Haswell", "ATLAS 2018"),
            "build": Published(32, "code development", "Los Alamos 2018"),
            "io": Published(90, "mdtest on a shared Lustre", "CSD3 2018"),
            "kernel": Published(663, "a loop of system calls on Skylake", "Gleixner 2022"),
        },
    ),
}
_OF_GATHERS = Published(200, "rANS coding", "htscodecs issue 92")
_IN_USER_CODE = {
    Work.USER_CODE: Published(50, "Shadow under SSBD, and DaCapo under STIBP", "Shadow issue 1489; Phoronix 2018"),
    Work.GATHERS: _OF_GATHERS,
    Work.VECTOR_CODE: _OF_GATHERS,
}
_WITH_NO_BOUND = Published(117, "MariaDB on Zen 3", "Phoronix 2023")


def _worst(tier: Tier, classes: Sequence[WorkloadClass]) -> Published | None:
    """A host that pays more can lose what one that pays less has lost."""
    found = [each.worst.get(name) for lower, each in _EVIDENCE.items() if lower <= tier for name in classes]
    return max(filter(None, found), key=lambda result: result.cost_pct, default=None)


def expected_cost(protection: Protection, workload_class: WorkloadClass | None, share: float) -> CostRange:
    tier = Tier[protection.tier.upper()]
    evidence = _EVIDENCE[tier]
    is_loop = role_of(workload_class) == "microbenchmark"
    high = _FLOOR_PCT + share * (evidence.loop_slope if is_loop else evidence.highest_slope)
    # The results for a class came with no share of time in the kernel, so they hold at any share.
    if workload_class and (worst := _worst(tier, [workload_class])):
        high = max(high, worst.cost_pct)
    if protection.open_costs:
        widest = max(each.worst.cost_pct for each in protection.open_costs)
        return CostRange(None, 0, high + widest + high * widest / 100, bounded_high=high)
    has_typical = evidence.typical_slope is not None and not is_loop and protection.origin != "any"
    return CostRange(None, 0, high, typical=share * (evidence.typical_slope or 0) if has_typical else None)


def _open_costs(paid: Sequence[Charge]) -> Iterator[OpenCost]:
    for charge in paid:
        cost, flaw = charge.cost, charge.mitigations[0]
        if cost.tier == Tier.UNBOUNDED:
            yield OpenCost(cost.technique, in_user_code=False, worst=_WITH_NO_BOUND)
        elif cost.slows in (Work.GATHERS, Work.VECTOR_CODE):
            yield OpenCost(f"{flaw.title}'s mitigation", in_user_code=True, worst=_IN_USER_CODE[cost.slows])
        elif cost.in_user_code and cost.size:
            yield OpenCost(cost.technique, in_user_code=True, worst=_IN_USER_CODE[cost.slows])


def _unsized(paid: Sequence[Charge]) -> Iterator[Caution]:
    if unknown := [flaw.name for charge in paid if charge.cost.slows == Work.UNKNOWN for flaw in charge.mitigations]:
        yield Caution(CautionKind.UNKNOWN_MITIGATION, tuple(unknown))
    if names := [each.cost.technique for each in paid if each.cost.slows == Work.USER_CODE and not each.cost.size]:
        yield Caution(CautionKind.UNSIZED_IN_USER_CODE, tuple(names))


def _tier(charge: Charge) -> Tier:
    return Tier.MODERATE if charge.cost.slows == Work.UNKNOWN else charge.cost.tier


def _estimator(
    origin: Origin, family: str | None, tier: Tier, paid: Sequence[Charge], cautions: Sequence[Caution]
) -> Estimator:
    whole_programs = [name for each in _EVIDENCE.values() for name in each.worst if role_of(name) != "microbenchmark"]
    protection = Protection(
        origin=origin,
        tier=tier.name.lower(),
        costliest=tuple(dict.fromkeys(charge.cost.technique for charge in paid if tier and _tier(charge) == tier)),
        worst_published=_worst(tier, whole_programs),
        open_costs=tuple(dict.fromkeys(_open_costs(paid))),
    )
    return Estimator(
        basis="published",
        cost=partial(expected_cost, protection, None),
        family=family,
        protection=protection,
        cautions=(*cautions, *_unsized(paid)),
    )


def _of_charges(origin: Origin, family: str | None, paid: Sequence[Charge], *cautions: Caution) -> Estimator:
    tier = max((tier for tier in map(_tier, paid) if tier != Tier.UNBOUNDED), default=Tier.NONE)
    return _estimator(origin, family, tier, paid, cautions)


def default_charges(family: str | None) -> list[Charge]:
    """Empty for a family whose flaws are not recorded."""
    facts = family_facts().get(family or "")
    return charges(facts.defaults) if facts else []


def of_family(family: str | None) -> Estimator:
    """With the mitigations that a current kernel chooses for it."""
    if paid := default_charges(family):
        return _of_charges("family", family, paid)
    caution = Caution(CautionKind.NO_DEFAULTS, facts={"family": family or "this CPU"})
    return _estimator("any", family, Tier.HEAVY, [], [caution])


def _of_the_process(observed: Observation) -> Iterator[Charge]:
    """A sandbox can force an opt-in mitigation on a process, although the host's lines don't show that."""
    process = observed.process
    has_stibp = "STIBP: conditional" in observed.vulnerabilities.get("spectre_v2", "")
    forced = {
        "spec_store_bypass": (process.store_bypass or "").endswith("mitigated"),
        "spectre_v2_user": has_stibp and (process.indirect_branch or "").endswith("disabled"),
    }
    for name in filter(forced.__getitem__, forced):
        yield Charge(next(cost for cost in BY_NAME[name].costs.values() if cost.in_user_code), (BY_NAME[name],))


def _unreported(observed: Observation, family: str | None) -> Iterator[Charge]:
    """Microcode slows user code even where an old kernel, or one in a virtual machine, can't say so."""
    reported = {name for name, reading in readings(observed).items() if reading.mode != Mode.UNKNOWN}
    for charge in default_charges(family):
        if charge.cost.in_user_code and charge.mitigations[0].name not in reported:
            yield charge


def of_host(observed: Observation | None, family: str | None, origin: Origin = "host") -> Estimator:
    """With the mitigations that its kernel reports or, if it reports none, with its family's."""
    if observed is None or state(observed) == "unknown":
        fallback = of_family(family)
        return replace(fallback, cautions=(Caution(CautionKind.NO_LINES), *fallback.cautions))
    paid = [*charges(observed), *_of_the_process(observed)]
    if state(observed) == "unprotected":
        return _of_charges(origin, family, paid, Caution(CautionKind.UNPROTECTED, facts={"family": family or "NAME"}))
    return _of_charges(origin, family, [*paid, *_unreported(observed, family)])
