"""Nodes that are unlike their peers. They stay in the figures: this only says where to look."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from mitpack.analysis import statistics
from mitpack.analysis.replicates import Finding
from mitpack.analysis.trimming import Summary
from mitpack.host.hostlist import abridged
from mitpack.records.host import Host

FEWEST_PEERS = 4
_DEVIATIONS = 6
_LEAST = math.log(1.05)
_MAD_TO_SD = 1.4826
_MOST_NAMED = 10
_Values = dict[str, tuple[float, float]]
"""Each node's figure, and its standard error."""


def _outliers(values: _Values) -> Iterator[tuple[str, float, float]]:
    """Each with its figure and its peers' median."""
    centre = median(value for value, _ in values.values())
    spread = _MAD_TO_SD * median(abs(value - centre) for value, _ in values.values())
    for node, (value, error) in values.items():
        if abs(value - centre) > max(_LEAST, _DEVIATIONS * max(spread, error)):
            yield node, value, centre


def _by_node(finding: Finding) -> Iterator[dict[str, Summary]]:
    for side in finding.sides:
        boots: dict[str, list[Summary]] = {}
        for (node, _), summary in side.items():
            boots.setdefault(node, []).append(summary)
        yield {node: statistics.average(own) for node, own in boots.items()}


def _of_finding(finding: Finding, kinds: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    before, after = _by_node(finding)
    peers: dict[str, tuple[_Values, _Values]] = {}
    for node in before.keys() & after.keys() & kinds.keys():
        a, b = before[node], after[node]
        costs, levels = peers.setdefault(kinds[node], ({}, {}))
        error = math.sqrt((a.variance or 0) + (b.variance or 0))
        costs[node], levels[node] = (b.mean - a.mean, error), ((a.mean + b.mean) / 2, error / 2)
    name, percent = finding.match.key.benchmark, statistics.percent
    for costs, levels in (own for own in peers.values() if len(own[0]) >= FEWEST_PEERS):
        odd = {
            node: f"{name} costs {percent(own):+.1f}%, against their {percent(usual):+.1f}%"
            for node, own, usual in _outliers(costs)
        }
        for node, own, usual in _outliers(levels):
            odd.setdefault(node, f"{name} takes {percent(own - usual):+.1f}% time on both sides")
        yield from odd.items()


def _of_settings(hosts: Sequence[Host], kinds: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    values: dict[tuple[str, str], dict[str, str]] = {}
    for host in hosts:
        for name, value in host.settings.items():
            values.setdefault((kinds[host.name], name), {})[host.name] = value
    for (_, name), nodes in values.items():
        ((usual, count),) = Counter(nodes.values()).most_common(1)
        if len(nodes) >= FEWEST_PEERS and count >= 0.75 * len(nodes):
            yield from (
                (node, f"{name} is {own}, against their {usual}") for node, own in nodes.items() if own != usual
            )


def unlike(findings: Sequence[Finding], sides: Sequence[Sequence[Host]]) -> Iterator[str]:
    """A node's peers have its CPU model."""
    kinds = {host.name: (host.cpu.model or host.cpu.family) if host.cpu else "" for hosts in sides for host in hosts}
    if len(kinds) < FEWEST_PEERS:
        return
    found = [pair for hosts in sides for pair in _of_settings(hosts, kinds)]
    found += [pair for finding in findings if finding.match.headline for pair in _of_finding(finding, kinds)]
    nodes: dict[str, list[str]] = {}
    for node, how in dict.fromkeys(found):
        nodes.setdefault(node, []).append(how)
    order = sorted(nodes, key=lambda node: (-len(nodes[node]), node))
    for node in order[:_MOST_NAMED]:
        more = f", and it stands out in {len(nodes[node]) - 1} more" * (len(nodes[node]) > 1)
        yield f"{node} is unlike its peers: {nodes[node][0]}{more}. It is in the figures."
    if rest := order[_MOST_NAMED:]:
        yield f"Also unlike their peers: {abridged(rest)}."
