"""The real programs give the right results, and their checks catch wrong ones."""

import os
import re

import pytest

from workloads import SMOKE, TWO_CPUS, altered, failure, log_of


@TWO_CPUS
@pytest.mark.parametrize(
    ("ranks", "n", "equations", "nonzeros", "flops", "residual"),
    [
        (2, 32, 65_536, 1_678_840, 1.16127e9, 1.26595e-16),
        (1, 64, 262_144, 6_859_000, 4.75354e9, 1.13589e-11),
        (2, 64, 524_288, 13_790_200, 9.56170e9, 7.76155e-09),
    ],
)
def test_the_solver_matches_upstream_hpcg(packed, ranks, n, equations, nonzeros, flops, residual):
    packed("run", "hpc/solver", *SMOKE, "--set", f"hpc/solver.ranks={ranks}", "--set", f"hpc/solver.n={n}")
    facts = {name: float(value) for name, value in re.findall(r"fact (\w+) (\S+)", log_of(packed))}
    assert (facts["equations"], facts["nonzeros"]) == (equations, nonzeros)
    assert (facts["flops"], facts["residual"]) == pytest.approx((flops, residual), rel=5e-6, abs=0)


def test_the_solver_exchanges_halos_along_every_axis(inside):
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,sm"]
    output = inside(*launch, "-n", 12, "/opt/mitpack/libexec/mitpack/mitpack-solver", 16, 1).stdout
    assert f"fact nonzeros {(3 * 48 - 2) * (3 * 32 - 2) ** 2}\n" in output
    assert "check passed" in output


@TWO_CPUS
def test_hpl_passes_and_records_its_binding_and_blas(packed):
    packed("run", "hpc/hpl", *SMOKE, "--set", "hpc/hpl.ranks=2")
    (trial,) = packed.stored()["trials"]
    assert "...... PASSED" in log_of(packed)
    assert len({int(cpu) for cpu in trial["placement"]}) == 2
    assert trial["settings"].keys() == {"BLAS kernel", "MPI transport", "MPI single copy"}


def test_hpl_with_a_corrupted_result_is_stored_as_failed(packed, inside):
    (packed.folder / "broken.c").write_text("void cblas_dtrsv(void) {}\n")
    inside("cc", "-shared", "-fPIC", "broken.c", "-o", "broken.so")
    preload = f'environment.LD_PRELOAD = "{packed.folder}/broken.so"'
    altered(packed, "hpc", 'parser = "hpl"', f'parser = "hpl"\n{preload}')
    assert "residual check failed" in failure(packed, "hpl")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="Prescott is an x86 kernel")
def test_a_blas_fallback_is_warned_of(packed):
    altered(packed, "hpc", 'parser = "hpl"', 'parser = "hpl"\nenvironment.OPENBLAS_CORETYPE = "Prescott"')
    assert "fell back to its Prescott kernel" in packed("run", "lab/hpl", "--suites", "lab", *SMOKE).stdout


@TWO_CPUS
def test_a_wrong_world_size_fails_the_trial(packed):
    # Without the launcher's variables, each process starts a one-rank job of its own. Only the first one prints.
    alone = '["sh", "-c", "[ $OMPI_COMM_WORLD_RANK != 0 ] || env -i HOME=$HOME PATH=$PATH mitpack-solver {n} 1"]'
    altered(packed, "hpc", '["mitpack-solver", "{n}", "{solves}"]', alone)
    assert "ranks is 1, not 2" in failure(packed, "solver", "--set", "lab/solver.ranks=2")


@pytest.mark.parametrize(
    ("suite", "file", "old", "new", "name", "reason"),
    [
        ("hpc", "src/multigrid.c", "x[row] += alpha", "x[row] += 1.01 * alpha", "solver", "its own check failed"),
        ("kernel", "src/user.c", "state * MULTIPLIER + INCREMENT", "state + 1", "control", "exit status 1"),
        ("fio", "job.fio", "[read-back]", "[read-back]\nverify_pattern=0xbad", "fsync", "its check ended"),
        ("fio", "job.fio", "[lay-out]", "[lay-out]\nverify_pattern=0xbad", "seq-read-buffered", "it ended with exit"),
        ("fio", "job.fio", "[timed]", "[timed]\nio_size=1m", "seq-read-direct", "read_bytes is 1048576"),
        ("build", "steps.sh", "--strip-components=1", "--strip-components=1 --exclude=eval.c", "unpack", "its check"),
        ("build", "steps.sh", "./configure --quiet", "./configure ac_cv_func_strtod=no", "configure", "its check"),
        ("build", "steps.sh", "cc -o src/dash", "cp /bin/true src/dash #", "link", "its check ended"),
    ],
)
def test_wrong_work_fails_the_check(packed, suite, file, old, new, name, reason):
    altered(packed, suite, old, new, file)
    assert reason in failure(packed, name, "--scratch", "/var/tmp")


@pytest.mark.parametrize("name", ["seq-read-buffered", "rand-read-buffered"])
def test_buffered_reads_come_from_the_device(packed, name):
    # A shell's count of bytes fetched from storage includes the children that it has waited for.
    counted = '["sh", "-c", "fio --output-format=json --section=timed job.fio && grep ^read_bytes /proc/$$/io"]'
    altered(packed, "fio", '["fio", "--output-format=json", "--eta=never", "--section=timed", "job.fio"]', counted)
    packed("run", f"lab/{name}", "--suites", "lab", *SMOKE, "--set", "lab/*.mib=16", "--scratch", "/var/tmp")
    assert int(log_of(packed).split()[-1]) >= 16 * 2**20


def test_the_compile_step_shares_its_jobs_with_sub_makes(packed):
    packed("run", "build/compile", *SMOKE)
    assert "CCLD" in log_of(packed)
    assert "jobserver" not in log_of(packed)
