"""Planning a study, and which boots it admits. tests/image/test_reboots.py has real reboots."""

import json
import subprocess
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from invented import OFF, ON, around, boot_run
from mitpack.analysis.compare import compare
from mitpack.errors import InputError
from mitpack.host.bootflags import effective, mitigation_flags, switched_off
from mitpack.host.fingerprint import Fingerprint
from mitpack.host.probe import fingerprint
from mitpack.records.host import Cpu
from mitpack.records.run import Plan
from mitpack.records.study import FORMAT, Study, Work
from mitpack.studying import admission, steps
from mitpack.studying.kinds import design
from support import GOOD

CPU = Cpu(arch="x86_64", vendor="intel", family="haswell")
OLD_MICROCODE = replace(ON, microcode="0x3a", ibpb=False, boot_flags=("dis_ucode_ldr",))


def host(observed, boot="new", **changes):
    facts = {"name": "node", "cpu": CPU, "virtual": False, "settings": {}, "cpu_flags": frozenset(), "load": None}
    return Fingerprint(boot=f"node-{boot}", observed=observed, **facts | changes)


def planned(kind, observed=ON, boots=3):
    designed = design(kind, host(observed))
    return Study(
        format=FORMAT,
        id="id",
        kind=kind,
        planned=datetime.now(UTC),
        cpu=CPU,
        found_flags=effective(observed.boot_flags),
        default_flags=designed.default_flags,
        conditions=tuple(designed.conditions),
        boots=boots,
        work=Work(names=("*",), profile="quick", rounds=5, adaptive=False),
        seconds=(1, 1),
    )


def measured(label, observed, value=1, **options):
    run = boot_run(label, around(value), observed=observed, **options)
    return replace(run, plan=Plan(profile="quick", rounds=5, seed=0, study="id"))


def objection(study, runs, now):
    wanted = steps.next_step(study, runs).setting
    reason = admission.wrong_machine(study, runs, now) or admission.needs_reboot(study, runs, wanted, now)
    return reason or next(admission.wrong_state(study, runs, wanted, now, "digest"), None)


@pytest.mark.parametrize(
    ("kind", "observed", "order"),
    [("all", ON, "puuppu"), ("all", OFF, "uppuup"), ("three-state", ON, "pkuukppku"), ("microcode", ON, "pbbppb")],
)
def test_the_order_alternates_from_the_present_condition(kind, observed, order):
    assert "".join(step.setting.name[0] for step in steps.steps(planned(kind, observed), [])) == order


def test_each_switches_what_this_cpu_has_and_says_what_it_leaves_out():
    lines = ON.vulnerabilities | {
        "mmio_stale_data": "Mitigation: Clear CPU buffers; SMT vulnerable",
        "retbleed": "Not affected",
        "gather_data_sampling": "Mitigation: Microcode (locked)",
        "spec_store_bypass": "Mitigation: Speculative Store Bypass disabled via prctl",
    }
    found = design("each", host(replace(ON, vulnerabilities=lines)))
    assert [(setting.name, setting.flags) for setting in found.conditions] == [
        ("protected", ()),
        ("no-mds+mmio_stale_data", ("mds=off", "mmio_stale_data=off")),
        ("no-meltdown", ("pti=off",)),
    ]
    assert [note.split()[2] for note in found.notes[:2]] == ["gather_data_sampling,", "spec_store_bypass,"]
    assert len(design("each", host(ON), ["meltdown"]).conditions) == 2
    with pytest.raises(InputError, match="Did you mean 'meltdown'"):
        design("each", host(ON), ["meltdwon"])
    with pytest.raises(InputError, match="default protections"):
        design("each", host(OFF))


def test_each_mitigation_is_compared_with_the_protected_host():
    def without(flaw, flag):
        return replace(ON, boot_flags=(flag,), vulnerabilities=ON.vulnerabilities | {flaw: "Vulnerable"})

    runs = [
        measured("on", ON, 1.2),
        measured("a", without("mds", "mds=off")),
        measured("b", without("meltdown", "pti=off")),
    ]
    assert [(c.baseline, c.candidate, c.contrast) for c in compare(runs)] == [
        ("a", "on", "only:mds"),
        ("b", "on", "only:meltdown"),
    ]


def test_every_host_of_the_corpus_gets_plans_that_can_be_told_apart(corpus):
    plans = 0
    for path in corpus.glob("hosts/**/proc/cpuinfo"):
        for kind in ("all", "three-state", "microcode", "smt", "each"):
            try:
                found = design(kind, fingerprint(path.parents[1]))
            except InputError:
                continue
            plans += 1
            flags = [setting.flags for setting in found.conditions]
            assert len(set(flags)) == len(flags) > 1
            assert [mitigation_flags(" ".join(own)) for own in flags] == flags
            assert all(
                s.exposed
                for s in found.conditions
                if len(switched_off(s.flags)) > len(switched_off(found.default_flags))
            )
    assert plans > 100


@pytest.mark.parametrize("kind", ["all", "three-state", "smt", "each"])
@pytest.mark.parametrize("own", ["", "mitigations=auto,nosmt", "nosmt dis_ucode_ldr", "mitigations=off"])
def test_the_debian_commands_give_each_conditions_flags(tmp_path, kind, own):
    observed = replace(OFF if "off" in own and kind != "each" else ON, boot_flags=mitigation_flags(own))
    if kind == "each":
        observed = replace(observed, boot_flags=tuple(set(observed.boot_flags) - {"mitigations=off"}))
    study = planned(kind, observed)
    boots = [(setting.flags, steps.commands(study, setting.flags)) for setting in study.conditions]
    for flags, both in [*boots, (study.default_flags, steps.restore_commands(study))]:
        *commands, last = both.debian
        script = "\n".join(commands).replace("/etc/default/", "")
        # As grub-mkconfig reads the settings, and as its script 10_linux joins them.
        script += f"""
            GRUB_CMDLINE_LINUX='console=ttyS0 {" ".join(observed.boot_flags)}' GRUB_CMDLINE_LINUX_DEFAULT=quiet
            for file in grub.d/*.cfg; do [ -e "$file" ] && . "./$file"; done
            echo $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"""
        line = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True)
        assert (effective(mitigation_flags(line)), last) == (flags, "update-grub")
        assert {"console=ttyS0", "quiet"} <= set(line.split())


def test_grubby_gives_a_host_its_own_flag_back():
    study = planned("all", replace(ON, boot_flags=("mitigations=auto,nosmt", "tsx=off")))
    assert steps.commands(study, study.conditions[1].flags).grubby == (
        "grubby --update-kernel=ALL --args=mitigations=off",
    )
    assert steps.restore_commands(study).grubby == ("grubby --update-kernel=ALL --args=mitigations=auto,nosmt",)
    assert steps.commands(planned("all"), ()).grubby == ("grubby --update-kernel=ALL --remove-args=mitigations",)


@pytest.mark.parametrize(
    ("kind", "now", "cause"),
    [
        ("all", host(OFF), None),
        ("all", host(ON, boot="first"), "already measured"),
        ("all", host(ON), "is 'protected' with no mitigation flags, and the next step is 'unprotected'"),
        ("all", host(replace(ON, boot_flags=OFF.boot_flags)), "ignores mitigations=off"),
        ("all", host(replace(OFF, microcode="0x50")), "microcode was '0x49'"),
        ("all", host(OFF, settings={"kernel release": "7.0"}), "The kernel was"),
        ("all", host(OFF, name="other"), "this is other"),
        ("all", host(OFF, cpu=replace(CPU, family="zen2")), "this is zen2"),
        ("microcode", host(OLD_MICROCODE), None),
        ("microcode", host(replace(ON, boot_flags=("dis_ucode_ldr",))), "BIOS"),
        ("three-state", host(OLD_MICROCODE), None),
        ("three-state", host(replace(OLD_MICROCODE, ibpb=True)), "fully protected. The BIOS"),
        ("smt", host(replace(ON, boot_flags=("nosmt",), smt="off")), None),
        ("smt", host(replace(ON, boot_flags=("nosmt",))), "SMT should be off"),
    ],
)
def test_the_second_boot(kind, now, cause):
    study = planned(kind)
    found = objection(study, [measured(study.conditions[0].name, ON, boot="first")], now)
    assert found is None if cause is None else cause in found


def test_on_means_the_hosts_own_protections_however_partial():
    own = replace(ON, ibpb=False, boot_flags=("mds=off",))
    study = planned("all", own)
    assert (study.default_flags, objection(study, [], host(own))) == (("mds=off",), None)


def test_a_boot_that_was_cut_short_can_be_measured_again():
    runs = [replace(measured("protected", ON, boot="first"), finished=None)]
    assert objection(planned("all"), runs, host(ON, boot="first")) is None


def test_the_commands_on_this_host(mitpack):
    suite = mitpack.scripts(work=GOOD)
    printed = mitpack("study", "plan", "all", *suite, "--boots", 1, "--profile", "smoke", "--output", "my study").stdout
    for part in ("UNPROTECTED", "out of service", "grubby", "update-grub", "mitpack study run 'my study'"):
        assert part in printed
    assert "holds a study already" in mitpack.refusal("study", "plan", "all", "--output", "my study")
    assert "Next is step 2 of 2" in mitpack("study", "run", "my study").stdout
    assert "already measured" in mitpack.refusal("study", "run", "my study")
    mitpack("study", "extend", "my study", "--boots", 2)
    status = json.loads(mitpack("study", "status", "my study", "--json").stdout)
    assert [bool(step["run"]) for step in status["steps"]] == [True, False, False, False]
    assert (status["next"]["number"], status["next"]["ready"], status["comparisons"]) == (2, False, [])
    assert "To restore" in mitpack("study", "status", "my study").stdout.split("\n\n")[-1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"format": 1', '"format": 2', "study format 2"), ('"mitigations=off"', '"x$(reboot)"', "damaged")],
)
def test_a_plan_that_cannot_be_trusted_is_refused(mitpack, old, new, cause):
    mitpack("study", "plan", "all", *mitpack.scripts(work=GOOD))
    path = mitpack.folder / "study/study.json"
    path.write_text(path.read_text().replace(old, new))
    assert cause in mitpack.refusal("study", "status", "study")


def test_adaptive_runs_stop_a_steady_benchmark_early(mitpack):
    count = mitpack.folder / "count"
    noisy = f"echo >> '{count}'; echo took $(wc -l < '{count}'); echo done"
    lines = mitpack.json("run", *mitpack.scripts(steady=GOOD, noisy=noisy), "--adaptive")["benchmarks"]
    assert {line["name"]: line["trials"] for line in lines} == {"lab/steady": 5, "lab/noisy": 15}
