"""What a CPU family's default mitigations probably cost. The site marks this as an estimate wherever it stands."""

from collections.abc import Sequence

from mitpack.estimate.documents import why_open
from mitpack.estimate.published import default_charges, expected_cost, of_family
from mitpack.host.mitigations import Cost
from mitpack.records.classes import CLASSES, WorkloadClass
from mitpack.records.contrast import Contrast
from mitpack.records.estimate import Protection
from mitpack.records.results import Entry
from mitpack.render import wording
from mitpack.render.document import Cell, Span, aside

ASSUMED_SHARES = {name: facts.assumed_share for name, facts in CLASSES.items() if facts.assumed_share}
MARK = Span("estimate", style="mark")
HOW = (
    "An estimate is no measurement. It follows from the family's default mitigations and from few published results, "
    "and holds the worst of those for each class. The estimate command of mitpack gives one for your own job."
)


def protection_of(family: str) -> Protection:
    protection = of_family(family).protection
    assert protection is not None
    return protection


def costs_by_flaw(family: str) -> dict[str, Cost]:
    return {flaw.name: charge.cost for charge in default_charges(family) for flaw in charge.mitigations}


def assumption(workload_class: WorkloadClass) -> str:
    return f"with {ASSUMED_SHARES[workload_class]:.0%} of its time in the kernel"


def range_cell(protection: Protection, workload_class: WorkloadClass) -> Cell:
    cost = expected_cost(protection, workload_class, ASSUMED_SHARES[workload_class])
    if cost.bounded_high:
        without = wording.listed([each.mitigation for each in protection.open_costs])
        return Cell([Span("no upper end"), MARK, aside(f"0 to {cost.bounded_high:+.0f}% without {without}")])
    spans = [Span(f"0 to {cost.high:+.0f}%"), MARK]
    if cost.typical is not None:
        spans.append(aside(f"typically {wording.signed(cost.typical)}%"))
    return Cell(spans)


def limits(protection: Protection) -> str:
    """Why the range is wider than the family's tier alone would make it. Empty if it isn't."""
    if protection.origin == "any":
        return "Its mitigations are not recorded, so this is the range of the costliest CPUs."
    if protection.open_costs:
        return f"There is no upper end, since {wording.listed(list(map(why_open, protection.open_costs)))}."
    return ""


def of_all_mitigations(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.contrast == Contrast("all")]


def unmeasured(entries: Sequence[Entry]) -> list[str]:
    """The titles of the classes that nobody has measured with all mitigations."""
    measured = {entry.workload_class for entry in of_all_mitigations(entries)}
    return [facts.title for name, facts in CLASSES.items() if name not in measured]
