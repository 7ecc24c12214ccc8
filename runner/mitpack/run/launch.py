"""The argument list and the environment of one trial.

mitpack-supervise  [mitpack-network]  [hyperfine]  [mpirun]  mitpack-enter  [env: the allocation counter]  COMMAND
"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from mitpack.catalog.planning import Job

# Shared memory through a copy in and a copy out. Cross-memory attach fails between user namespaces, so leaving the
# choice to Open MPI would let the container runtime decide what is measured. "vader" is its name in Open MPI 4 and 5.
_OPEN_MPI = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_smsc": "^cma,knem,xpmem",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mpi_yield_when_idle": "0",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PMIX_MCA_gds": "hash",
    "PMIX_MCA_ptl_base_if_include": "lo",
}
# Without its plug-ins, hwloc doesn't call X servers to ask about their GPUs.
_HWLOC = {"HWLOC_PLUGINS_PATH": "/nonexistent"}
MPIRUN = {"mpi": "mpirun", "mpich": "mpiexec.mpich"}


class TrialFolder:
    """Where one trial keeps what."""

    def __init__(self, path: Path) -> None:
        self.work = path / "work"
        self.home = path / "home"
        self.log = path / "log"
        self.states = path / "states"
        self.timing = path / "timing.json"
        self.rank_times = path / "rank-times"
        self.counts = path / "counts"
        self.supplied = path / "supplied"


def joining(outer: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in outer.items() if name.startswith(("PMI_", "PMIX_"))}


def environment(job: Job, outer: Mapping[str, str], path: str, private: Path) -> dict[str, str]:
    """Of the caller's variables a benchmark gets only those by which a launcher such as srun joins ranks."""
    return {
        "PATH": path,
        "HOME": str(private),
        "TMPDIR": str(private),
        "LC_ALL": "C",
        "TZ": "UTC",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        # A job with its own mpirun must not join the one that mitpack was started by.
        **{"direct": joining(outer), "mpi": _OPEN_MPI | _HWLOC, "mpich": _HWLOC}[job.spec.launcher],
        **job.environment,
    }


def launch_settings(job: Job) -> dict[str, str]:
    """What a trial records of how it was launched."""
    if job.spec.launcher == "direct":
        return {}
    if job.spec.launcher == "mpich":
        return {"MPI transport": job.spec.transport or "shared memory"}
    chosen = _OPEN_MPI | job.environment
    transport = job.spec.transport or chosen["OMPI_MCA_btl"]
    return {"MPI transport": transport, "MPI single copy": chosen["OMPI_MCA_smsc"]}


def preloading(library: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """The library is found through LD_LIBRARY_PATH, since a path in LD_PRELOAD can't hold a space."""
    ours = {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": str(library.parent)}
    return {name: ":".join(filter(None, [own, variables.get(name)])) for name, own in ours.items()}


def counted_command(job: Job, counter: Path, folder: TrialFolder) -> tuple[str, ...]:
    variables = preloading(counter, job.environment) | {"MITPACK_COUNTS": str(folder.counts)}
    return ("env", *(f"{name}={value}" for name, value in variables.items()), *job.command)


def _pinned(cpus: Sequence[int], cores: int) -> str:
    """The last core: the first tends to take more interrupts, and it stays the same one when SMT goes off."""
    return str(cpus[cores - 1])


def _binding(job: Job, cpus: Sequence[int], cores: int) -> str:
    if job.ranks:
        return ",".join(map(str, cpus[: job.ranks]))
    return _pinned(cpus, cores) if job.spec.pin else "any"


def service_argv(job: Job, folder: TrialFolder, enter: Path, switch: str, cpus: Sequence[int], cores: int) -> list[str]:
    binding = _pinned(cpus, cores) if job.spec.pin_service else "any"
    return [str(enter), str(folder.states), switch, binding, *job.service]


def trial_argv(job: Job, folder: TrialFolder, enter: Path, switch: str, cpus: Sequence[int], cores: int) -> list[str]:
    times = ["--times", str(folder.rank_times)] if job.ranks else []
    argv = [str(enter), *times, str(folder.states), switch, _binding(job, cpus, cores), *job.command]
    if job.ranks:
        local = ["--host", f"localhost:{job.ranks}"] if job.spec.launcher == "mpi" else ["-launcher", "fork"]
        # mitpack-enter binds each rank, within the affinity that mitpack itself was given.
        argv = [MPIRUN[job.spec.launcher], "-n", str(job.ranks), *local, "--bind-to", "none", *argv]
    if job.timed:
        options = ["--shell=none", "--runs=1", "--style=none", "--output=inherit", "--ignore-failure"]
        argv = ["hyperfine", *options, f"--export-json={folder.timing}", "--", shlex.join(argv)]
    return argv
