"""What a submission makes public, for its lab to read before it leaves."""

from collections.abc import Iterable

from mitpack.host.state import state
from mitpack.records.submission import Submission
from mitpack.submitting.validation import pack_benchmarks

PATCHING = (
    "This data shows how your machines are patched: their kernels, microcode, boot flags and open vulnerabilities. "
    "Ask whoever answers for your site's security before you publish it."
)


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def disclosure(submission: Submission) -> dict[str, list[str]]:
    description, runs = submission.description, submission.runs
    hosts = [host for run in runs for host in run.hosts]
    conditions = [condition for run in runs for condition in run.conditions]
    observed = [condition.observed for condition in conditions if condition.observed]
    trials = [trial for run in runs for trial in run.trials]
    benchmarks = {benchmark.name: benchmark for run in runs for benchmark in run.benchmarks}
    own = [benchmark for benchmark in benchmarks.values() if benchmark.name not in pack_benchmarks()]
    settings = (each.settings.items() for group in (hosts, trials) for each in group)
    public: dict[str, list[str]] = {
        "Your words": _distinct([description.lab, description.system, description.notes]),
        "Licence": [description.licence],
        "Machines": _distinct(host.name for host in hosts),
        "CPUs": _distinct(host.cpu.model or host.cpu.family for host in hosts if host.cpu),
        "Conditions": _distinct(condition.label or state(condition.observed) for condition in conditions),
        "Microcode": _distinct(seen.microcode for seen in observed),
        "Boot flags": _distinct(flag for seen in observed for flag in seen.boot_flags),
        "Vulnerabilities": _distinct(
            f"{name}: {line}"
            for seen in observed
            for name, line in seen.vulnerabilities.items()
            if line != "Not affected"
        ),
        "Settings": _distinct(f"{name}: {value}" for items in settings for name, value in items),
        "Scratch": _distinct(" ".join(_distinct([s.name, s.file_system])) for run in runs for s in run.scratch),
        "Your benchmarks": [f"{b.name} ({', '.join(f'{m.name} in {m.unit}' for m in b.metrics)})" for b in own],
        "Their parameters": _distinct(k for t in trials if t.benchmark not in pack_benchmarks() for k in t.params),
        "Software": _distinct(
            f"mitpack {run.pack.version}, and {len(run.pack.manifest)} packages" for run in runs if run.pack
        ),
        "Measurements": [f"{len(trials):,} trials of {len(benchmarks):,} benchmarks, with their times and usage"],
    }
    return {subject: items for subject, items in public.items() if items}
