"""What a reader must know before trusting a figure. Code asks for a caution's kind, and `str` gives its sentence."""

from enum import StrEnum, auto

from msgspec import Struct


class CautionKind(StrEnum):
    # Live runs.
    NOISE_FLOOR = auto()
    ONE_OPT_IN_MITIGATION = auto()
    ONLY_THE_CLIENT_SWITCHED = auto()
    ONLY_IBPB = auto()
    SHORT_COMMAND = auto()
    # The conditions.
    MITIGATIONS_NOT_OBSERVED = auto()
    SAME_CONDITION = auto()
    SHARED_LABEL = auto()
    ODD_CONDITION = auto()
    MIXED_FAMILIES = auto()
    KEXEC = auto()
    # Groups of nodes.
    GROUPS_JUDGED_ALONE = auto()
    ONE_SIDED_GROUP = auto()
    ODD_COST = auto()
    ODD_SPEED = auto()
    ODD_SETTING = auto()
    MORE_ODD_NODES = auto()
    # Work that could not be compared.
    ONE_SIDED_BENCHMARK = auto()
    SEVERAL_SIZES = auto()
    DIFFERENT_PARAMETERS = auto()
    # The intervals.
    FEW_BOOTS = auto()
    DRIFT = auto()
    NOISY_TRIALS = auto()
    BUSY_NEIGHBOUR = auto()
    ONE_VALUE = auto()
    ONE_IMPORTED_VALUE = auto()
    NO_SPREAD = auto()
    DIFFERENT_NODES = auto()
    ONE_SIDED_NODES = auto()
    SHARED_STORAGE = auto()
    ORDER = auto()
    CONTROL_MOVED = auto()
    STALLS = auto()
    # The runs.
    CUT_SHORT = auto()
    VIRTUAL_MACHINE = auto()
    FAILED_TRIALS = auto()
    THROTTLED = auto()
    TRIAL_WARNING = auto()
    # A centre's mix of jobs.
    PARTIAL_MIX = auto()
    NO_INTERVAL = auto()
    IO_FOR_WHOLE_JOBS = auto()
    WORST_CASES = auto()
    UNWEIGHTED_FAMILIES = auto()
    FAMILY_NOT_MEASURED = auto()
    # Estimates without a reboot.
    UNKNOWN_JOBS = auto()
    UNREADABLE_LINES = auto()
    CUT_NAMES = auto()
    TOO_MANY_NAMES = auto()
    SHORT_FOR_AN_ESTIMATE = auto()
    ONLY_THE_CLIENT_TIMED = auto()
    WATCHED = auto()
    SMOKE_SIZES = auto()
    BUSY_WHILE_TIMED = auto()
    BLIND_TO_WAITING_RANKS = auto()
    TIMED_UNPROTECTED = auto()
    UNPROTECTED = auto()
    NO_LINES = auto()
    NO_DEFAULTS = auto()
    UNKNOWN_MITIGATION = auto()
    UNSIZED_IN_USER_CODE = auto()
    UNMAPPED_PARTITIONS = auto()
    BLIND_TO_SMT = auto()
    BLIND_TO_KERNEL_THREADS = auto()
    CANNOT_CALIBRATE = auto()
    ANOTHER_FAMILY = auto()
    FEW_CALIBRATING_BENCHMARKS = auto()
    CALIBRATED_ON_A_PART = auto()
    PROVISIONAL_CALIBRATION = auto()
    VIRTUAL_CALIBRATION = auto()
    CONFOUNDED_CALIBRATION = auto()
    # Jobs on both sides of a date.
    OBSERVATION = auto()
    FEW_SERIES = auto()
    ONE_USERS_SERIES = auto()
    SMALL_PART_RECURS = auto()
    MORE_TIMEOUTS = auto()
    TOO_MANY_SERIES = auto()


_SENTENCES = {
    CautionKind.NOISE_FLOOR: (
        "Nothing was switched: this is the noise floor, not a cost. Any slower or faster is a false alarm."
    ),
    CautionKind.ONE_OPT_IN_MITIGATION: (
        "This measures one opt-in mitigation ({toggle}), not all of them: those set at boot were the same on both "
        "sides. Only processes that have it on pay this cost."
    ),
    CautionKind.ONLY_THE_CLIENT_SWITCHED: (
        "Only the client was switched, if this uses a server that was already running: {names}. The server's cost is "
        "then missing."
    ),
    CautionKind.ONLY_IBPB: "STIBP is not under a process's control on this host, so only IBPB was switched.",
    CautionKind.SHORT_COMMAND: "The command takes under 50 ms, so starting it is much of what was timed.",
    CautionKind.MITIGATIONS_NOT_OBSERVED: (
        "The mitigations were not observed on both sides, so the labels are all there is to go by."
    ),
    CautionKind.SAME_CONDITION: (
        "Nothing differed in the mitigations: both sides ran in one condition, so a cost here is not theirs."
    ),
    CautionKind.SHARED_LABEL: "Runs share the label {label!r} but not a condition. They are kept apart, and numbered.",
    CautionKind.ODD_CONDITION: "Unlike their peers in condition, and so {side!r}: {nodes}.",
    CautionKind.MIXED_FAMILIES: "The costs are averages over CPU families ({names}).",
    CautionKind.KEXEC: (
        "Marked provisional: a boot was started by kexec, or belongs to an older study that allowed it. That can leave "
        "the earlier kernel's mitigations on, so the cost may look too small."
    ),
    CautionKind.GROUPS_JUDGED_ALONE: "Each {by} is judged alone, so one in twenty may be flagged by chance.",
    CautionKind.ONE_SIDED_GROUP: "Not compared, as only one side has this {by}: {names}.",
    CautionKind.ODD_COST: (
        "{names} is unlike its peers: {benchmark} costs {own_pct:+.1f}%, against their {usual_pct:+.1f}%{more}. "
        "It is in the figures."
    ),
    CautionKind.ODD_SPEED: (
        "{names} is unlike its peers: {benchmark} takes {own_pct:+.1f}% time on both sides{more}. It is in the figures."
    ),
    CautionKind.ODD_SETTING: (
        "{names} is unlike its peers: {setting} is {own}, against their {usual}{more}. It is in the figures."
    ),
    CautionKind.MORE_ODD_NODES: "Also unlike their peers: {nodes}.",
    CautionKind.ONE_SIDED_BENCHMARK: "Not compared, as only {side!r} has figures: {names}.",
    CautionKind.SEVERAL_SIZES: (
        "Run with several sets of parameters, so only the one with most trials on both sides counts: {names}."
    ),
    CautionKind.DIFFERENT_PARAMETERS: "Not compared, as the parameters differ ({parameters}): {names}.",
    CautionKind.FEW_BOOTS: (
        "Marked provisional: assumes {floor_pct:g}% between-boot noise, as a side has fewer than three boots."
    ),
    CautionKind.DRIFT: "The machine drifted: the control loop moved by {drift_pct:.1f}%, which is assumed instead.",
    CautionKind.NOISY_TRIALS: (
        "Trials vary by over {limit_pct:g}%, so boots may well vary by more than is assumed: {names}{more}."
    ),
    CautionKind.BUSY_NEIGHBOUR: (
        "Marked provisional: other processes kept {busy_cpus:.1f} CPUs busy while {side!r} was measured, against "
        "{quiet_cpus:.1f} on the other side. Their load can pass for a cost, or hide one: {names}{more}."
    ),
    CautionKind.ONE_VALUE: "One value a boot gives a cost but no interval.",
    CautionKind.ONE_IMPORTED_VALUE: "One value a boot gives a cost but no interval.",
    CautionKind.NO_SPREAD: "Values that show no spread at all give no interval.",
    CautionKind.DIFFERENT_NODES: (
        "The two sides ran on different nodes, so what differs between those machines is in the costs."
    ),
    CautionKind.ONE_SIDED_NODES: "Nodes that ran on one side only are left out: {names}.",
    CautionKind.SHARED_STORAGE: (
        "Nodes loaded a shared file system at once, so a round of reboots is one replicate of {names}."
    ),
    CautionKind.ORDER: (
        "Order: one side ran wholly before the other, or the order is unknown, so drift can pass for a cost."
    ),
    CautionKind.CONTROL_MOVED: (
        "The control loop moved by {change_pct:+.1f}%, and no mitigation touches it: "
        "something else, such as the clock speed, differed between the sides."
    ),
    CautionKind.STALLS: (
        "Stalls: a few trials take far longer than the rest, so the cost is that of the plain mean time: {names}{more}."
    ),
    CautionKind.CUT_SHORT: "Cut short, so only the finished trials count: {names}.",
    CautionKind.VIRTUAL_MACHINE: "Measured in a virtual machine: the figures don't stand for bare metal.",
    CautionKind.FAILED_TRIALS: "Failed trials are left out: {names}.",
    CautionKind.THROTTLED: "A CPU quota throttled trials of {names}.",
    CautionKind.TRIAL_WARNING: "{names}: {warning}",
    CautionKind.PARTIAL_MIX: "The mix leaves out {rest_pct:.3g}% of the node-hours, which count as losing nothing.",
    CautionKind.NO_INTERVAL: "There is no interval, as these have none: {names}.",
    CautionKind.IO_FOR_WHOLE_JOBS: "These measure I/O alone, yet count for whole jobs; see io_share: {names}.",
    CautionKind.WORST_CASES: "These are worst cases, which no real job reaches: {names}.",
    CautionKind.UNWEIGHTED_FAMILIES: (
        "The costs are averages over CPU families ({names}), in which each measured node counts equally. "
        "Give --nodes the count of each family, as FAMILY=COUNT, to add them up correctly."
    ),
    CautionKind.UNKNOWN_JOBS: (
        "The work of {jobs:,} of {all_jobs:,} jobs, with {share_pct:.3g}% of the core-hours, was not seen: their "
        "recorded CPU time is under a tenth of what they were allocated, or is a launcher's. Their cost is unknown."
    ),
    CautionKind.UNREADABLE_LINES: "Some lines could not be read, and are left out: {lines:,}. The first is {first}.",
    CautionKind.CUT_NAMES: (
        "sacct cut long names short with a +, so different names may share a row. Its option --parsable2 keeps them "
        "whole."
    ),
    CautionKind.TOO_MANY_NAMES: ("There are over {limit:,} names. The jobs of all later ones are in the row {names}."),
    CautionKind.SHORT_FOR_AN_ESTIMATE: (
        "The command took under half a second, so starting it is much of its time in the kernel. Give it more work."
    ),
    CautionKind.ONLY_THE_CLIENT_TIMED: (
        "Only the client was timed, if the command uses a server that was already running. For the server's cost, use "
        "`estimate --pid PID` or `--unit NAME` while the server is under load."
    ),
    CautionKind.WATCHED: (
        "It was watched for {seconds:.0f} s, and kept {busy_cpus:.2f} CPUs busy. The cost is that of this work, and "
        "leaves out its waiting and its clients."
    ),
    CautionKind.BUSY_WHILE_TIMED: (
        "The host is busy, with a load of {load:.1f}. Time spent waiting for a CPU lowers the share in the kernel, so "
        "the estimate may be too low. Repeat it on an idle node."
    ),
    CautionKind.SMOKE_SIZES: (
        "At smoke sizes, starting a program is much of its time in the kernel, so these ranges are too high."
    ),
    CautionKind.BLIND_TO_WAITING_RANKS: (
        "Only the ranks on this node were timed, together with their launcher. Ranks that wait for a slower one use "
        "user time, so the estimate can't see that delay."
    ),
    CautionKind.TIMED_UNPROTECTED: (
        "This host is unprotected. With the mitigations on, the share of time in the kernel would be somewhat larger."
    ),
    CautionKind.UNPROTECTED: (
        "The host is unprotected, so it pays next to nothing. For what protection would cost, use `estimate --family "
        "{family}`."
    ),
    CautionKind.NO_LINES: "The kernel's vulnerability lines are missing, so the active mitigations are not known.",
    CautionKind.NO_DEFAULTS: (
        "The mitigations of {family} are not recorded, so the range is that of the costliest CPUs, and leaves out any "
        "cost in a program's own code. With --root, it follows the lines of one of your nodes."
    ),
    CautionKind.UNKNOWN_MITIGATION: "The cost of these mitigations is not known, and counts as moderate: {names}.",
    CautionKind.UNSIZED_IN_USER_CODE: (
        "{names} is always on, and can slow a program's own code. No cost of it is published, so the range has none."
    ),
    CautionKind.UNMAPPED_PARTITIONS: (
        "These partitions have no --family, and so get the range of the costliest CPUs: {names}."
    ),
    CautionKind.BLIND_TO_SMT: (
        "SMT is off on this host. The estimate doesn't include the throughput that is lost by that."
    ),
    CautionKind.BLIND_TO_KERNEL_THREADS: (
        "The work is on a network file system ({names}), whose kernel threads are not in a job's system time. The "
        "estimate can't see their cost."
    ),
    CautionKind.CANNOT_CALIBRATE: (
        "The study can't calibrate an estimate. That takes runs in two boot conditions, with a benchmark outside "
        "the class kernel that spends a tenth of its time in the kernel. Tables and imports have no such times."
    ),
    CautionKind.ANOTHER_FAMILY: (
        "The study is of {names}, and the jobs are taken to run on {family}. Costs differ several times over "
        "between CPU families, so the range is widened. If the jobs run elsewhere, name their family with --family."
    ),
    CautionKind.FEW_CALIBRATING_BENCHMARKS: (
        "Under three of the study's benchmarks spend a tenth of their time in the kernel, so the range is widened."
    ),
    CautionKind.CALIBRATED_ON_A_PART: (
        "The study compares {candidate!r} with {baseline!r}. The estimate is of that difference, which may not be "
        "all the mitigations."
    ),
    CautionKind.PROVISIONAL_CALIBRATION: ("Some of the study's costs are provisional."),
    CautionKind.VIRTUAL_CALIBRATION: ("The study ran in a virtual machine, so it doesn't stand for bare metal."),
    CautionKind.CONFOUNDED_CALIBRATION: (
        "These also differed between the study's sides, and so are in its costs: {names}."
    ),
    CautionKind.FAMILY_NOT_MEASURED: (
        "This comparison has no measurements of {names}, so those nodes are not in its figures."
    ),
    CautionKind.OBSERVATION: (
        "This is an observation, and names no cause: inputs, programs and the load on shared storage change too. "
        "It is never pooled."
    ),
    CautionKind.FEW_SERIES: "A total needs at least {fewest} series for an interval.",
    CautionKind.ONE_USERS_SERIES: (
        "One user, {names}, has {share_pct:.0f}% of the series, so a change in that user's work can move the total."
    ),
    CautionKind.SMALL_PART_RECURS: (
        "These series hold only {share_pct:.2g}% of the completed core-hours, and say nothing of the other jobs."
    ),
    CautionKind.MORE_TIMEOUTS: (
        "More of these series' jobs reached their time limit: {after_pct:.0f}% against {before_pct:.0f}% before. "
        "Such jobs are left out, so a slowdown may be larger than it looks."
    ),
    CautionKind.TOO_MANY_SERIES: "Only the {limit:,} series with the most core-hours get a row. The total has all.",
}
# What whoever measured a comparison can do about it. A public page leaves these out.
_REMEDIES = {
    CautionKind.ONLY_THE_CLIENT_SWITCHED: (
        "To switch it too, start and stop it in your script, or give a suite's benchmark a `service`."
    ),
    CautionKind.SHORT_COMMAND: "Give it more work.",
    CautionKind.MIXED_FAMILIES: "Use --by family to see each.",
    CautionKind.KEXEC: "Reboot through the firmware, and measure again.",
    CautionKind.FEW_BOOTS: "Five a side, ordered ABBAAB..., would measure that noise.",
    CautionKind.BUSY_NEIGHBOUR: "Measure these again on an idle machine.",
    CautionKind.ONE_VALUE: "Measure more trials (--profile quick or standard, or more --pairs), or three boots a side.",
    CautionKind.ONE_IMPORTED_VALUE: (
        "Repeat your runs, and add their logs or rows: several in each boot, or three boots a side."
    ),
    CautionKind.NO_SPREAD: "Were they rounded, or copied?",
}
_ABOUT_ONE_NODE = (CautionKind.ODD_COST, CautionKind.ODD_SPEED, CautionKind.ODD_SETTING)


class Caution(Struct, frozen=True):
    kind: CautionKind
    names: tuple[str, ...] = ()
    """The benchmarks, nodes, families or runs that it is about."""
    facts: dict[str, str | float] = {}
    """The other words and figures of its sentence."""
    counts: tuple[int, ...] = ()
    """A number for each name, where it has one."""
    more: int = 0
    """How many more cases there are than it names."""

    def __str__(self) -> str:
        remedy = _REMEDIES.get(self.kind)
        return f"{self.finding} {remedy}" if remedy else self.finding

    @property
    def finding(self) -> str:
        """Its sentence, without the remedy."""
        names = list(self.names)
        if self.counts:
            names = [f"{name} ({count})" for name, count in zip(self.names, self.counts, strict=True)]
        more = ""
        if self.more and self.kind in _ABOUT_ONE_NODE:
            more = f", and it stands out in {self.more} more"
        elif self.more:
            more = f" and {self.more} more"
        return _SENTENCES[self.kind].format(names=", ".join(names), more=more, **self.facts)


class Confounder(Struct, frozen=True, kw_only=True):
    """A setting that differed between the sides, with all the values that each side had."""

    name: str
    baseline: tuple[str, ...]
    candidate: tuple[str, ...]

    def __str__(self) -> str:
        before = " or ".join(self.baseline) or "none recorded"
        after = " or ".join(self.candidate) or "none recorded"
        return f"{self.name}: {before} -> {after}"
