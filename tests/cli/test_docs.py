"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
import shutil

import msgspec
import pytest

import labs
import printed_commands
import reference
from invented import save
from mitpack.catalog.schema import BenchmarkSpec
from recurring_jobs import accounting, job
from support import CHECKOUT, DATA, write_tree

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("docs/*.md"))]
PAGES.append(CHECKOUT / "site/assets/text/submit.md")
_STARTS = r"mitpack|bash <\(.*? wrapper\)|apptainer run .*?mitpack(?:-slim)?\.sif"
_COMMAND = re.compile(rf"^(?:srun .*?)?(?:{_STARTS}) (.*?)(?: > .*)?$", re.M)
# These need kernels, a CPU, a service or a finished study that this machine may not have. They are only parsed.
ONLY_PARSED = re.compile(
    r"^study plan (update|vectors)|--condition|^study status .*--fail-above|^study script"
    r"|^estimate .*--(unit|pid) "
)
# What would measure for long is planned, or cut down to one small benchmark.
SHORTENED = {
    "all": ["--dry-run"],
    "run": ["--dry-run"],
    "live": ["--toggle=none", "--pairs=2", "--profile=smoke"],
}
STAND_INS = {
    "*.out": "a.out",
    "/sw/bin": ".",
    "reference": "unprotected",
    "account": "name",
    ",icelake=200,zen3=600": "",
}
SAMPLES = {
    "TestDFSIO_results.log": "hadoop/read.txt",
    "jobs.txt": "sacct-parsable.txt",
    "sysbench.txt": "cases/sysbench-cpu.txt",
    "lscpu.txt": "cases/host-lscpu.txt",
    "composite.xml": "cases/pts-composite.xml",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    joined = [text.replace("\\\n", " ") for text in blocks(page, "sh")]
    return [shlex.split(line, comments=True) for text in joined for line in _COMMAND.findall(text)]


def furnish(folder, page):
    """What the page takes the reader to have."""
    names = [
        "geant4/full-simulation",
        "hep/reconstruction",
        "fio/seq-read-buffered",
        "apps/lammps",
        "hpc/hpl",
        "io/shared-file",
    ]
    runs = labs.study_runs(1, names=names)
    save(folder / "PATH/TO/study", *runs)
    save(folder / "results", *runs)
    save(folder / "tonight", *labs.study_runs(2, names=names))
    (folder / "site/submissions").mkdir(parents=True)
    mix = blocks(page, "csv") or blocks(CHECKOUT / "docs/tutorial.md", "csv")
    hpl = (DATA / "hpl.txt").read_text()
    write_tree(
        folder, {"mix.csv": mix[0], "before/a.out": hpl, "after/a.out": hpl, "ior/src/x": "", "solver": "#!/bin/sh\n"}
    )
    write_tree(folder, {"lab/suite.toml": blocks(CHECKOUT / "docs/workloads.md", "toml")[0]})
    (folder / "solver").chmod(0o755)
    for name, source in SAMPLES.items():
        shutil.copy(DATA / source, folder / name)
    if page.name == "results.md":
        (folder / "jobs.txt").write_text(accounting([job(-1), job(1)]))


def adapted(words, folder):
    for printed, furnished in STAND_INS.items():
        words = [word.replace(printed, furnished) for word in words]
    own = words[words.index("--") :] if "--" in words else []
    words = words[: len(words) - len(own)]
    if words[0] == "live":
        words = [w for w, before in zip(words, ["", *words], strict=False) if not {w, before} & {"--toggle", "--pairs"}]
    if words[:2] == ["study", "plan"]:  # The other workloads are only in the image.
        words.insert(3, "kernel/read")
    if words[:2] == ["study", "run"]:  # Its names were checked as it was planned.
        plan = folder / "study/study.json"
        small = re.sub(r'"names": \[.*?\]', '"names": ["kernel/read"]', plan.read_text(), flags=re.S)
        plan.write_text(small.replace('"standard"', '"smoke"'))
    if words[0] in ("report", "impact"):  # The reboots are left out.
        words[1] = "results"
    return [*words, *SHORTENED.get(words[0], []), *own]


# tests/site/test_submit_page.py follows the last page.
@pytest.mark.parametrize("page", list(filter(commands, PAGES[:-1])), ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(mitpack, page):
    furnish(mitpack.folder, page)
    for words in commands(page):
        printed_commands.check(shlex.join(words))
        if ONLY_PARSED.search(" ".join(words)):
            continue
        mitpack(*adapted(words, mitpack.folder), env={"HOME": str(mitpack.folder)})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_command_within_a_sentence_has_only_flags_that_exist(page):
    for span in re.findall(r"`([^`\n]+)`", page.read_text()):
        assert printed_commands.unknown_flags(span) == [], span


@pytest.mark.parametrize("line", ["mitpack impact results --by family", "mitpack study extend study --boots N"])
def test_a_wrong_next_command_would_be_noticed(line):
    (suggestion,) = printed_commands.suggested(f"Next:\n  {line}\n")
    with pytest.raises(AssertionError, match="does not parse"):
        printed_commands.check(suggestion)


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES[:-1], ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_is_current():
    assert (CHECKOUT / "docs/reference.md").read_text() == reference.page(), "Run `make reference`."


def test_the_reference_explains_every_suite_key():
    table = reference.page().partition("| Key | Meaning |")[2]
    cells = [row.split("|")[1] for row in table.strip().splitlines()]
    explained = set(re.findall(r"`(\w+)`", " ".join(cells)))
    assert explained == {field.encode_name for field in msgspec.structs.fields(BenchmarkSpec)}


def test_the_readme_uses_the_image_that_its_first_command_builds():
    typed = "".join(blocks(CHECKOUT / "README.md", "sh"))
    assert typed.startswith("make run")
    assert set(re.findall(r"[\w-]+\.sif", typed)) == {"mitpack-slim.sif"}
