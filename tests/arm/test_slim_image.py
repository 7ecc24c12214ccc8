"""The slim image for aarch64. `make test-arm` builds it, and runs this under emulation, so no figure is a result."""

import os
import subprocess

import pytest

from mitpack.storage.reading import read_runs
from support import CHECKOUT, Cli, words

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def runtime():
    image = os.environ.get("MITPACK_ARM")
    if not image:
        pytest.skip("MITPACK_ARM does not name a built image: use `make test-arm`")
    flags = subprocess.check_output([CHECKOUT / "image/apptainer-flags.sh", image], text=True).split()
    return ["apptainer", "--silent", "exec", "--env", "QEMU_CPU=cortex-a72", *flags, image]


def test_every_benchmark_passes_its_check_at_the_smoke_size(runtime, tmp_path):
    assert Cli(tmp_path, runtime)("uname", "-m").stdout == "aarch64\n"
    Cli(tmp_path, [*runtime, "mitpack"])("all", "--profile", "smoke")
    (run,) = read_runs([tmp_path / "results"])
    print(*(f"{skip.benchmark}: {skip.reason}" for skip in run.skipped), sep="\n")
    assert {trial.status for trial in run.trials} == {"ok"}
    assert {trial.benchmark.partition("/")[0] for trial in run.trials} == {"build", "fio", "hpc", "kernel", "python"}
    assert {"kernel/gather-avx2", "kernel/gather-avx512"} <= {skip.benchmark for skip in run.skipped}


def test_it_says_which_suites_exist_only_for_x86(runtime, tmp_path):
    listing = words(Cli(tmp_path, [*runtime, "mitpack"])("list", "geant4", "--verbose").stdout)
    assert "its programs exist only for x86-64" in listing
    chosen = Cli(CHECKOUT, [*runtime[:-1], "--bind", CHECKOUT, runtime[-1]])("image/choose-suites.sh", "all")
    assert {"geant4", "hep", "plasma"}.isdisjoint(chosen.stdout.split())
    assert {"apps", "io", "mpi"} <= set(chosen.stdout.split())
    assert "The suite geant4 is left out" in chosen.stderr
