"""What each column of the site's downloads means. The order is that of the files."""

NOT_STATED = "not stated"

_COST = {
    "cost_pct": "Percent more time for the same work. A positive cost is always worse.",
    "low_pct": "The lower end of the cost's 95% interval.",
    "high_pct": "The upper end of that interval.",
    "verdict": "One of slower, faster, no-change and inconclusive. The Method page explains them.",
    "provisional": "Whether the verdict rests on an assumption, such as too few boots.",
}
_CONTRAST = "What was switched: all, kernel, microcode, smt or update, for example, or only:NAME for one mitigation."
_NODES = "The number of nodes that one trial ran on."
_SCRATCH = "The file system that it ran on, if the lab measured several."
_STAND_IN = "Whether it is, or includes, a stand-in for a program that can't be shipped."
_STALLING = "Whether a few trials took far longer than the rest. The cost then includes them."
_DATE = "When it was measured."
_CPU = "The CPU's model, or else its family."
_LAB = "Who measured it."

FIGURES = {
    "kind": "It is study for one submission's result, and pooled for the mean of three or more labs' results.",
    "family": "The CPU family.",
    "contrast": _CONTRAST,
    "workload_class": "The kind of work, such as compute or build.",
    "benchmark": "The benchmark. It is empty for the mean of a class, which is given only if it has several.",
    "revision": "The revision of the benchmark's work.",
    "profile": "The size of the work: quick or standard.",
    "nodes": _NODES,
    "scratch": _SCRATCH,
    "stand_in": _STAND_IN,
    "study": "The submission, as LAB/NAME.",
    "labs": "How many labs are pooled. The JSON has their names.",
    **_COST,
    "provisional_labs": "How many of the pooled labs have a provisional result.",
    "marks": "Why the result is not pooled. The Method page explains each mark.",
    "reported_low_pct": "The lower end of a range that a publication reports. It is no interval.",
    "reported_high_pct": "The upper end of that range.",
    "words": "A finding that has no number: a publication's words, or that every trial failed.",
    "identity": "A hash of the benchmark's software. Only equal identities are pooled.",
    "date": "When it was measured or published. A pooled figure has its first and its last date.",
    "cpu": _CPU,
    "kernel": "The kernel's release. If the sides differ, an arrow goes from the baseline's to the candidate's.",
    "microcode": "The microcode's revision, in the same form.",
    "lab": _LAB,
    "stalling": _STALLING,
}

COMPARISONS = {
    "baseline": "The condition that the cost is measured against. It is usually the less protected one.",
    "candidate": "The condition whose cost is given.",
    "contrast": _CONTRAST,
    "kind": "Whether the line is a benchmark, the control, or a mean over a class, a suite or all benchmarks.",
    "benchmark": "The benchmark, or the name of the class or suite.",
    "metric": "Which of the benchmark's figures it is.",
    "scratch": _SCRATCH,
    "nodes": _NODES,
    "group": "The CPU family, if the submission has several.",
    "stand_in": _STAND_IN,
    **_COST,
    "unit": "The unit of the next two columns.",
    "baseline_value": "The benchmark's typical figure in the baseline.",
    "candidate_value": "Its typical figure in the candidate.",
    "design": "The method by which the interval was computed.",
    "baseline_replicates": "How many boots, nodes or pairs stand behind the baseline's figure.",
    "candidate_replicates": "How many stand behind the candidate's.",
    "p_value": "The chance of so large a difference if there were no cost.",
    "settles_at": "How many boots, nodes or pairs would probably settle an inconclusive verdict.",
    "moved": "What the trials used more or less of, such as system time or memory.",
    "confounders": "What else differed between the sides, and so is in the cost.",
    "warnings": "Reasons to doubt the comparison.",
    "settings_compared": "The settings that were recorded on both sides.",
    "date": _DATE,
    "cpu": _CPU,
    "kernel": "The kernel's release.",
    "lab": _LAB,
    "stalling": _STALLING,
}

HISTORY = {
    "date": _DATE,
    "lab": _LAB,
    "cpu": _CPU,
    "kernel": "The kernel's release.",
    "microcode": "The microcode's revision.",
    "benchmark": "The benchmark, with its file system, profile and revision where those matter.",
    "condition": "The lab's name for the condition, or else the state of its mitigations.",
    "result": "The median of the benchmark's first figure.",
    "unit": "The unit of that figure.",
    "better": "Whether a lower or a higher figure is better.",
    "peak_memory_bytes": "The median of the trials' largest resident memory.",
    "allocations": "How often the warm-up allocated memory, if that was counted.",
    "peak_virtual_bytes": "The warm-up's largest virtual memory, if that was counted.",
}
