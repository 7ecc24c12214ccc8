"""The kinds `vectors` and `update`, a site's own conditions, and fitting a study into a length of time."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from invented import around, boot_run
from kernel_lines import (
    BUFFERS_OFF,
    CASCADE_LAKE,
    EIBRS,
    RETPOLINES,
    SKYLAKE,
    SKYLAKE_OFF,
    V1_OFF,
    ZEN2,
    ZEN4,
    ZEN4_NO_GUESTS,
    ZEN4_OFF,
    ZEN5,
    boot,
    host,
)
from mitpack.catalog import planning
from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import select
from mitpack.compare.compare import compare
from mitpack.errors import InputError
from mitpack.host import contrasts
from mitpack.host.exposure import exposure
from mitpack.host.probe import fingerprint
from mitpack.records.classes import CLASSES
from mitpack.records.run import CONTROL, Plan
from mitpack.storage.studies import read_plan
from mitpack.study import fitting
from mitpack.study.conditions import Update
from mitpack.study.fitting import parse_duration, spelt_duration
from mitpack.study.kinds import design
from support import GOOD, words

HOUR = 3600
ADAPTIVE = Plan(profile="standard", rounds=15, seed=0, adaptive=True)
TWO_KERNELS = Update("/boot/vmlinuz-6.9.1", "/boot/initrd.img-6.9.1", "/boot/vmlinuz-6.10", "/boot/initramfs-6.10.img")


def running(observed, release="6.17.8"):
    return replace(host(observed), settings={"kernel release": release})


def by_name(designed):
    return {condition.name: condition for condition in designed.conditions}


def compared(**conditions):
    """The contrast of each side of a study, by the labels of its pair."""
    plan = Plan(profile="quick", rounds=5, seed=0, study="id")
    runs = [replace(boot_run(name, around(1), observed=seen), plan=plan) for name, seen in conditions.items()]
    return {frozenset((each.baseline, each.candidate)): each.contrast for each in compare(runs)}


def jobs(*names):
    sizing = planning.Sizing(profile="standard", cores=16, cpus=32)
    entries = [entry for entry in select(load_catalog(), names) if not entry.spec.needs.supplied]
    return tuple(planning.plan(entries, sizing))


@pytest.mark.parametrize(
    ("observed", "sets"),
    [
        (
            SKYLAKE,
            ["user_kernel", "user_kernel,guest_host,guest_guest", "user_kernel,user_user,guest_host,guest_guest"],
        ),
        (ZEN4, ["user_kernel", "user_kernel,user_user", "user_kernel,guest_host,guest_guest", "*"]),
        (ZEN2, ["cross_thread", "user_kernel,guest_host,guest_guest", "*"]),
        (CASCADE_LAKE, ["user_kernel", "guest_host", "user_kernel,guest_host,guest_guest", "*"]),
    ],
)
def test_vectors_plans_only_sets_with_an_effect_of_their_own(observed, sets):
    sets = [each.replace("*", "user_kernel,user_user,guest_host,guest_guest") for each in sets]
    reference, *others = design("vectors", running(observed)).conditions
    assert (reference.flags, reference.contrast) == ((), None)
    assert [condition.contrast.replace("no_", "") for condition in others] == [f"vectors:{each}" for each in sets]
    assert all(other.flags == (other.contrast.replace("vectors:", "mitigations=auto,"),) for other in others)


def test_vectors_says_whom_each_set_exposes():
    planned = by_name(design("vectors", running(CASCADE_LAKE)))
    assert planned["no_user_kernel"].exposes.startswith("Spectre v1: a user's program could leak memory of the kernel")
    assert "virtual machine" not in planned["no_user_kernel"].exposes
    # The kernel drops the mitigation of BHI altogether.
    assert "Injection: a user's program could read memory of the kernel" in planned["no_guest_host"].exposes


def test_from_linux_7_3_no_guest_host_keeps_the_mitigation_of_bhi():
    assert "no_guest_host" not in by_name(design("vectors", running(CASCADE_LAKE, "7.3.1")))


def test_no_plan_says_that_srso_exposes_the_kernel_of_zen_5():
    def exposes(observed, flags):
        return design("custom", running(observed), proposed=[f"ours={flags}"]).conditions[1].exposes

    for flags in ("spec_rstack_overflow=off", "mitigations=auto,no_guest_host"):
        assert "the host" in exposes(ZEN5, flags)
        assert "kernel" not in exposes(ZEN5, flags)
    assert "memory of the kernel" in exposes(ZEN4, "spec_rstack_overflow=off")


def test_vectors_keeps_what_the_host_has_chosen():
    planned = design("vectors", running(ZEN4_NO_GUESTS)).conditions
    assert planned[1].flags == ("mitigations=auto,no_user_kernel,no_guest_host,no_guest_guest",)
    assert not contrasts.poolable(planned[1].contrast, ZEN4_NO_GUESTS)
    assert contrasts.poolable(planned[1].contrast, ZEN4)
    without_smt = design("vectors", running(boot(SKYLAKE, "mitigations=auto,nosmt", smt="off"))).conditions
    assert all("nosmt" in condition.flags for condition in without_smt[1:])
    assert list(by_name(design("vectors", running(CASCADE_LAKE), ["user-kernel"]))) == ["protected", "no_guest_host"]


def test_vectors_on_an_older_kernel_uses_the_flags_of_single_flaws():
    older = running(SKYLAKE, "4.18.0-553.el8_10.x86_64")
    planned = by_name(design("vectors", older))
    assert list(planned) == ["protected", "trusted-users", "no-guests+trusted-users"]
    assert planned["trusted-users"].flags == ("nospectre_v1", "pti=off", "spec_store_bypass_disable=off")
    assert planned["trusted-users"].contrast == "custom:trusted-users"
    assert list(by_name(design("vectors", older, ["no_guest_host"]))) == ["protected", "trusted-users"]
    with pytest.raises(InputError, match=r"6\.17 or later.*--assume"):
        design("custom", older, proposed=["ours=mitigations=auto,no_user_kernel"])


@pytest.mark.parametrize(("kind", "others"), [("vectors", []), ("custom", []), ("all", ["unprotected"])])
def test_a_plan_takes_an_assumption_on_any_kernel(kind, others):
    for release in ("5.14.0", "7.3.0"):
        planned = by_name(design(kind, running(ZEN4, release), assumed=["trusted-users"]))
        assert list(planned) == ["protected", *others, "trusted-users"]
        assert planned["trusted-users"].flags == ("nospectre_v1", "tsa=vm")
        assert planned["trusted-users"].exposed


@pytest.mark.parametrize(
    ("kind", "observed", "choices", "cause"),
    [
        ("vectors", ZEN4, {"assumed": ["one-user"]}, "no mitigation of this host can go"),
        ("vectors", ZEN4, {"assumed": ["no-guest"]}, "Did you mean 'no-guests'"),
        ("vectors", ZEN4, {"assumed": ["no-guests"], "without": ["no_guest_host"]}, "Leave out one of the two"),
        ("smt", ZEN4, {"assumed": ["no-guests"]}, "--assume: a study of the kind `smt`"),
        ("all", ZEN4_OFF, {"assumed": ["no-guests"]}, "default flags"),
    ],
)
def test_an_assumption_that_cannot_be_measured_is_refused(kind, observed, choices, cause):
    with pytest.raises(InputError, match=cause):
        design(kind, running(observed), **choices)


def test_a_flag_that_moves_a_second_line_promises_no_known_contrast():
    flushing = boot(CASCADE_LAKE, l1tf="Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT vulnerable")
    for observed, contrast in ((CASCADE_LAKE, "only:vmscape"), (flushing, "custom:no-guests")):
        assert design("vectors", running(observed), assumed=["no-guests"]).conditions[1].contrast == contrast


def test_every_recorded_host_gets_named_vectors_or_a_refusal(corpus):
    plans = 0
    for folder in (corpus / "hosts").iterdir():
        try:
            designed = design("vectors", replace(fingerprint(folder), settings={"kernel release": "7.2.1"}))
        except InputError:
            continue
        plans += 1
        for condition in designed.conditions[1:]:
            assert condition.exposes
            assert (condition.contrast.kind == "vectors") == (fingerprint(folder).cpu.arch == "x86_64")
    assert plans >= 15


def test_each_set_of_vectors_is_compared_with_the_protected_host():
    users = boot(ZEN4, "mitigations=auto,no_user_kernel", spectre_v1=V1_OFF)
    more = boot(users, "mitigations=auto,no_user_kernel,no_user_user", tsa="Mitigation: Clear CPU buffers: VM")
    assert compared(**{"protected": ZEN4, "no_user_kernel": users, "no_user_kernel+no_user_user": more}) == {
        frozenset(("protected", "no_user_kernel")): "vectors:no_user_kernel",
        frozenset(("protected", "no_user_kernel+no_user_user")): "vectors:no_user_kernel,no_user_user",
    }
    assert exposure(more, ZEN4) == by_name(design("vectors", running(ZEN4)))["no_user_kernel+no_user_user"].exposes
    assert contrasts.contrast(ZEN4, boot(ZEN4, "mitigations=auto,no_user_kernel")) == "other"


@pytest.mark.parametrize(
    ("less", "more", "sentence"),
    [
        (
            boot(SKYLAKE, "nopti", meltdown="Vulnerable"),
            SKYLAKE,
            "Meltdown: a user's program could read all",
        ),
        (boot(CASCADE_LAKE, spectre_v2=EIBRS + "Vulnerable"), CASCADE_LAKE, "Branch History Injection: "),
        (
            boot(ZEN5, spec_rstack_overflow="Vulnerable: Microcode, no safe RET"),
            ZEN5,
            "Overflow: a virtual machine could read memory of the host by",
        ),
        # The lines count, even where no kernel is known to drop this for the vector.
        (boot(SKYLAKE, "mitigations=auto,no_user_user", meltdown="Vulnerable"), SKYLAKE, "Meltdown"),
        (SKYLAKE_OFF, SKYLAKE, "every flaw"),
        (SKYLAKE, boot(SKYLAKE, "nosmt", smt="off"), "second thread"),
        (replace(boot(SKYLAKE, "dis_ucode_ldr"), microcode="0x0"), SKYLAKE, "newer microcode"),
    ],
)
def test_exposure(less, more, sentence):
    assert sentence in exposure(less, more)
    assert exposure(more, less) == ""


@pytest.mark.parametrize(
    ("flags", "changes", "expected"),
    [
        ("nopti", {"meltdown": "Vulnerable"}, "only:meltdown"),
        ("nopti tsa=off mds=off", {"meltdown": "Vulnerable"}, "only:meltdown"),
        ("mds=off tsx-async-abort=off mmio_stale_data=off", BUFFERS_OFF, "only:mds+tsx_async_abort+mmio_stale_data"),
        ("mitigations=off", SKYLAKE_OFF.vulnerabilities, "all"),
        (
            "nopti nospectre_v1 nospectre_v2 retbleed=off nospec_store_bypass_disable "
            "mds=off tsx_async_abort=off mmio_stale_data=off",
            SKYLAKE_OFF.vulnerabilities,
            "all",
        ),
        ("nosmt", {"smt": "off"}, "smt"),
        ("mitigations=,no_user_kernel", {"meltdown": "Vulnerable", "spectre_v1": V1_OFF}, "vectors:no_user_kernel"),
        ("nopti nospectre_v1", {"meltdown": "Vulnerable", "spectre_v1": V1_OFF}, "custom:ours"),
        ("nopti nosmt", {"meltdown": "Vulnerable", "smt": "off"}, "custom:ours"),
        ("mitigations=off pti=on", SKYLAKE_OFF.vulnerabilities | {"meltdown": "Mitigation: PTI"}, "custom:ours"),
        ("spectre_v2=retpoline", {"spectre_v2": RETPOLINES.format("conditional")}, "custom:ours"),
        ("nopcid", {}, "custom:ours"),
    ],
)
def test_a_proposal_is_named_alike_when_planned_and_compared(flags, changes, expected):
    proposal = design("custom", running(SKYLAKE), proposed=[f"ours={flags}"]).conditions[1]
    assert proposal.contrast == expected
    assert proposal.exposed == bool(proposal.exposes) == (expected != "smt")
    observed = boot(SKYLAKE, " ".join(proposal.flags), **changes)
    assert list(compared(protected=SKYLAKE, ours=observed).values()) == [expected]


def test_a_proposal_whose_lines_break_its_promise_is_never_pooled():
    observed = boot(SKYLAKE, "nopti", meltdown="Vulnerable", spectre_v1=V1_OFF)
    assert compared(protected=SKYLAKE, ours=observed, unprotected=SKYLAKE_OFF) == {
        frozenset(("protected", "ours")): "custom:ours",
        frozenset(("protected", "unprotected")): "all",
    }


@pytest.mark.parametrize(
    ("proposed", "cause"),
    [
        ([], "Give the flags"),
        (["pti=off"], "a name of your own"),
        (["ours"], "a name of your own"),
        (["ours="], "a name of your own"),
        (["our $(name)=nopti"], "a name has"),
        (["unprotected=nopti"], "uses this name"),
        (["no-meltdown=nopti"], "uses this name"),
        (["ours=init=/bin/sh"], "characters"),
        (["ours=quiet"], "not a flag that bears"),
        (["ours=nospectre_v3"], "Did you mean"),
        (["ours=pti=off,mds=off"], "spaces between"),
        (["ours=mds=off"], "change nothing"),
        (["ours=tsa=off"], "change nothing"),
        (["ours=mitigations=auto,no_guest_guest"], "change nothing"),
        (["ours=nopti", "ours=nospectre_v1"], "twice"),
        (["ours=nopti", "theirs=nopti"], "same flags as ours"),
    ],
)
def test_a_bad_proposal_is_refused(proposed, cause):
    with pytest.raises(InputError, match=cause):
        design("custom", running(SKYLAKE), proposed=proposed)


def test_an_update_switches_nothing_and_starts_from_the_running_kernel():
    designed = design("update", running(boot(SKYLAKE, "tsx=off"), "6.10"), update=TWO_KERNELS)
    found = [(each.name, each.release, each.contrast, each.flags, each.exposed) for each in designed.conditions]
    assert found == [("new", "6.10", "update", ("tsx=off",), False), ("old", "6.9.1", None, ("tsx=off",), False)]


def test_a_microcode_update_boots_through_the_firmware():
    update = replace(TWO_KERNELS, new_kernel=TWO_KERNELS.old_kernel, new_initrd="/boot/initrd.img-6.9.1.new")
    designed = design("update", running(SKYLAKE), update=update)
    assert [each.contrast for each in designed.conditions] == [None, "microcode"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"new_initrd": None}, "--new-initrd is missing"),
        ({"old_kernel": "vmlinuz-6.9.1"}, "whole path"),
        ({"old_kernel": "/boot/$(reboot)"}, "whole path"),
        ({"old_kernel": "/boot/../home/user/vmlinuz"}, "whole path"),
        ({"new_initrd": "/boot/initrd.img-6.9.1"}, "another kernel"),
        ({"old_kernel": "/boot/vmlinuz-6.11", "old_initrd": "/boot/initrd"}, "Swap"),
        ({"new_kernel": TWO_KERNELS.old_kernel, "new_initrd": TWO_KERNELS.old_initrd}, "same kernel and initrd"),
    ],
)
def test_a_bad_update_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        design("update", running(SKYLAKE), update=replace(TWO_KERNELS, **changes))


def test_the_usual_benchmarks_cover_the_pack_in_four_hours():
    usual, whole = jobs(*fitting.USUAL_BENCHMARKS), jobs("*")
    assert len(usual) == len(fitting.USUAL_BENCHMARKS)
    assert {job.spec.workload_class for job in usual} == {job.spec.workload_class for job in whole}
    publications = {name for job in usual if job.name != CONTROL for name in job.spec.studies}
    assert publications == {"atlas", "firmware", "los-alamos", "oak-ridge"}
    assert fitting.Size(usual, ADAPTIVE, boots=5).seconds(conditions=2) <= 4 * HOUR


def test_each_on_cascade_lake_fits_a_night_with_all_its_boots():
    lines = boot(CASCADE_LAKE, gather_data_sampling="Mitigation: Microcode")
    conditions = len(design("each", host(lines)).conditions)
    fit = fitting.fit(fitting.Size(jobs(*fitting.USUAL_BENCHMARKS), ADAPTIVE, boots=5), conditions, 8 * HOUR)
    assert (conditions, fit.fitted.boots, fit.dropped) == (7, 5, [])
    assert fit.fitted.seconds(conditions) <= 8 * HOUR


def test_a_shorter_window_costs_trials_then_benchmarks_then_boots():
    wanted = fitting.Size(jobs("*"), ADAPTIVE, boots=5)
    sizes = [fitting.fit(wanted, 2, hours * HOUR, needed=["hpc/solver"]).fitted for hours in (30, 7, 3, 1.4, 1.15)]
    assert [(size.plan.rounds, size.boots) for size in sizes] == [(15, 5), (5, 5), (5, 5), (3, 5), (3, 4)]
    assert [len(size.jobs) == len(wanted.jobs) for size in sizes] == [True, True, False, False, False]
    for size in sizes:
        assert {CONTROL, "hpc/solver"} <= set(size.names)
        assert len({job.spec.workload_class for job in size.jobs}) == len(CLASSES)
    assert fitting.resolvable_pct(sizes[2]) < fitting.resolvable_pct(sizes[4])


def test_a_window_without_a_verdict_names_the_shortest_that_has_one():
    wanted = fitting.Size(jobs(*fitting.USUAL_BENCHMARKS), ADAPTIVE, boots=5)
    with pytest.raises(InputError, match="too short") as refusal:
        fitting.fit(wanted, 2, HOUR / 2)
    shortest = parse_duration(str(refusal.value).split()[-1].rstrip("."))
    assert fitting.fit(wanted, 2, shortest).fitted.boots == 3
    with pytest.raises(InputError):
        fitting.fit(wanted, 2, shortest - 60)


def test_the_resolvable_cost_by_hand():
    # A boot varies by sqrt(1 + 4/4) = 1.414%, so the error is 0.894%. t(8) is 2.306, and (2.306 + 0.84) * 0.894 = 2.81.
    size = fitting.Size(jobs(CONTROL), Plan(profile="standard", rounds=4, seed=0), boots=5)
    assert fitting.resolvable_pct(size) == pytest.approx(2.85, abs=0.01)


@pytest.mark.parametrize("text", ["90m", "1h30m", "1.5h", "1,5 H", " 1 hour 30 min ", "5400s", "90 minutes"])
def test_durations(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize("text", ["", "8", "8:00", "0h", "-1h", "1h30", "1,000m", "soon", "8 months"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(InputError, match="with its unit"):
        parse_duration(text)


@given(st.integers(1, 10**7))
def test_a_printed_duration_reads_back_as_no_shorter(seconds):
    assert seconds <= parse_duration(spelt_duration(seconds)) < seconds + 60


def test_a_fitted_plan_is_stored_and_says_what_it_dropped(mitpack):
    suite = mitpack.scripts("seconds = 60", first=GOOD, second=GOOD)
    arguments = ("study", "plan", "custom", *suite, "--condition", "ours=nopcid", "--within", "2h")
    printed = words(mitpack(*arguments, "--verbose").stdout)
    for part in ("5 trials in place of 10 to 15", "dropped: lab/second", "Expect a verdict", "ours is custom:ours"):
        assert part in printed
    work = json.loads((mitpack.folder / "study/study.json").read_text())["work"]
    assert (sorted(work["names"]), work["rounds"], work["adaptive"]) == ([CONTROL, "lab/first"], 5, False)


def test_a_plan_tries_and_keeps_the_users_own_command(mitpack):
    arguments = ("study", "plan", "all", "--within", "75m", "--json", "--name", "solver", "--")
    assert "No study was planned" in mitpack.refusal(*arguments, "false")
    planned = json.loads(mitpack(*arguments, "sh", "-c", "true", env={"SOLVER_TOKEN": "hunter2"}).stdout)
    assert planned["benchmarks"] == [CONTROL, "solver"]
    assert any("SOLVER_TOKEN" in note for note in planned["notes"])
    work = read_plan(mitpack.folder / "study").work
    assert (work.names, work.command.argv) == ((CONTROL,), ("sh", "-c", "true"))
    assert not any("hunter2" in path.read_text() for path in (mitpack.folder / "study").iterdir())


def test_switching_spectre_v2_off_exposes_programs_to_each_other_too():
    assert "the kernel and other programs" in by_name(design("each", host(CASCADE_LAKE)))["no-spectre_v2"].exposes


def test_a_partly_protected_host_is_the_reference_of_its_vectors():
    given_up = "mitigations=auto,no_user_kernel,no_guest_host,no_guest_guest"
    kernel = boot(ZEN4_NO_GUESTS, given_up, spectre_v1=V1_OFF)
    everyone = boot(kernel, f"{given_up},no_user_user", tsa="Vulnerable")
    found = compared(protected=ZEN4_NO_GUESTS, no_user_kernel=kernel, **{"no_user_kernel+no_user_user": everyone})
    assert [("protected" in pair, name.partition(":")[0]) for pair, name in found.items()] == [(True, "vectors")] * 2
