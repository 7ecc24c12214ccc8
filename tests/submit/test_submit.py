"""From runs to a pull request, and what is left out."""

import json
import os
import re
import shutil
import subprocess

import msgspec
import pytest
from msgspec.structs import replace

import browsing
import labs
from invented import ON, save
from mitpack.errors import InputError
from mitpack.records.host import Condition
from mitpack.records.run import Scratch, Skip, Source, Sweep, TrialWarning
from mitpack.site.results import findings
from mitpack.submit.folders import repository
from mitpack.submit.validation import check_submission, comparisons_of
from support import CHECKOUT, DATA, Cli, lost, words

ABOUT = ["--lab", "Café Lab", "--study", "first", "--key-file", "key"]
# Pseudonyms, hashes, times, and words from a fixed list.
NOT_THE_LABS_WORDS = {
    *("id", "boot", "boots", "condition", "digest", "manifest", "started", "finished"),
    *("kind", "status", "better", "profile"),
}
SECRETS = {
    "host": "wn042.cluster.example.org",
    "user": "jsmith",
    "home": "/home/jsmith/private",
    "address": "192.0.2.77",
    "address 6": "2001:db8::77",
    "serial": "CZJ81204XQ",
    "flag": "rd.iscsi.password=hunter2",
}


def published(folder):
    return "\n".join(f"{path.relative_to(folder)}\n{path.read_text()}" for path in folder.rglob("*.*"))


def planted(run, text, flags):
    """`text` in every field that a site's own words can reach."""
    name, condition = SECRETS["host"], run.conditions[0]
    settings = {
        "BIOS": f"U30 {text}",
        "kernel release": f"6.1.0 {text}",
        "serial": SECRETS["serial"],
        text: text,
    }
    observed = replace(condition.observed, boot_flags=(*condition.observed.boot_flags, *flags))
    texts = {"warnings": (text,), "log": text, "reason": text, "settings": settings, "placement": (text,)}
    return replace(
        run,
        id=f"{run.id}-wn042-jsmith",
        hosts=(replace(run.hosts[0], name=name, settings=settings),),
        conditions=(replace(condition, label=f"{observed.boot_flags[0]} {text}", observed=observed),),
        benchmarks=tuple(replace(benchmark, summary=text) for benchmark in run.benchmarks),
        pack=replace(run.pack, manifest=run.pack.manifest | {"python/jsmith": "1", text: text}),
        plan=replace(run.plan, overrides=(f"hpc/hpl.input={text}",), study=text),
        scratch=(Scratch(name=text, paths=(SECRETS["home"],), file_system=f"nfs {text}"),),
        skipped=(Skip(benchmark=text, reason=text),),
        source=Source(title=text),
        trials=tuple(replace(t, hosts=(name,), params={"input": text}, scratch=text, **texts) for t in run.trials),
    )


def test_nothing_private_reaches_the_submission(mitpack):
    text = " ".join(value for name, value in SECRETS.items() if name != "flag")
    save(mitpack.folder / "results", *(planted(run, text, [SECRETS["flag"]]) for run in labs.study_runs(1)))
    assert all(secret in published(mitpack.folder / "results") for secret in SECRETS.values())
    shown = mitpack("submit", "results", *ABOUT).stdout
    public = published(mitpack.folder / "site/submissions")
    for secret in [*SECRETS.values(), "wn042", "example.org", "hunter2", "iscsi", "private"]:
        assert secret.lower() not in (public + shown.replace("key private", "")).lower()
    assert "mitigations=off" in public
    assert "shows how your machines are patched" in words(shown)
    mitpack("validate")


def texts_in(document):
    if isinstance(document, dict):
        for key, value in document.items():
            if key in ("params", "settings", "vulnerabilities"):
                yield from value
                yield from map(str, value.values())
            elif key not in NOT_THE_LABS_WORDS:
                yield from texts_in(value)
    elif isinstance(document, list):
        for value in document:
            yield from texts_in(value)
    elif isinstance(document, str):
        yield document


def test_every_published_text_is_listed(mitpack):
    def described(run):
        benchmarks = [
            replace(
                each, summary="Our secret solver", stands_for=("Project Falcon",), sweep=Sweep(name="mesh", bytes=8)
            )
            for each in run.benchmarks
        ]
        trials = [replace(trial, params={"warheads": 1234, "input": "falcon.in"}) for trial in run.trials]
        return replace(run, benchmarks=tuple(benchmarks), trials=tuple(trials))

    save(mitpack.folder / "results", *map(described, labs.study_runs(1, names=list(labs.SIZES))))
    listed = str(mitpack.json("submit", "results", *ABOUT)["public"])
    runs = [json.loads(path.read_text()) for path in mitpack.folder.glob("site/submissions/*/*/*/run.json")]
    texts = set(texts_in(runs))
    assert texts >= {"Project Falcon", "mesh", "warheads", "1234"}
    assert {text for text in texts if text not in listed} == set()


def test_what_the_analysis_needs_reaches_the_submission():
    run = labs.study_runs(1)[0]
    trial = replace(run.trials[0], other_load=1.5, boots=("unknown",))
    trial = replace(trial, warnings=("TCP is fine; /secret is slow",), warning_kinds=("unsteady-storage",))
    (public,) = labs.public("lab/s", [replace(run, trials=(trial,))]).runs
    assert (public.trials[0].other_load, public.trials[0].boots) == (1.5, ("unknown",))
    assert public.trials[0].typed_warnings == [
        TrialWarning("unsteady-storage", "The speed of the storage was not steady.")
    ]
    assert public.pack.identities == run.pack.identities != {}


@pytest.mark.parametrize(
    "place",
    [["--output", "small/site/submissions"], ["--key-file", "small/key"], "TMPDIR"],
    ids=["output", "key", "tmp"],
)
def test_a_full_disk_leaves_nothing_and_the_same_command_works_later(mitpack, place):
    save(mitpack.folder / "results", *labs.study_runs(1))
    (mitpack.folder / "small").mkdir()
    free = "0" if "--key-file" in place else "16k"
    script = f"""
        mount -t tmpfs -o size=1m none small
        head -c 1M /dev/zero >small/filler && truncate --size=-{free} small/filler
        "$@" && exit 1
        echo "status $?, left:" $(ls -A small site/submissions 2>/dev/null)
        rm small/filler
        "$@" >/dev/null
    """
    in_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *mitpack.program]
    arguments, env = [*ABOUT[:4], *place], {"HOME": str(mitpack.folder)}
    if place == "TMPDIR":
        arguments, env = ABOUT, {"TMPDIR": str(mitpack.folder / "small")}
    done = Cli(mitpack.folder, in_namespace)("submit", "results", *arguments, env=env)
    assert words(done.stdout) == "status 2, left: small: filler"
    assert "No space left on device. Free some space" in words(done.stderr)


def test_pseudonyms_stay_the_same_within_a_lab_only(mitpack):
    def machines(seed, lab, key):
        results = save(mitpack.folder / f"results-{seed}", *labs.study_runs(seed))
        found = mitpack.json("submit", results, "--lab", lab, "--study", f"s{seed}", "--key-file", key)
        return found["public"]["Machines"]

    assert machines(1, "A", "key") == machines(2, "a", "key") != machines(3, "B", "key") != machines(4, "B", "other")
    assert (mitpack.folder / "key").stat().st_mode & 0o077 == 0


def test_what_would_fail_the_check_is_not_written(mitpack):
    save(mitpack.folder / "few", *labs.study_runs(1, boots=1, trials=2))
    assert "fewer than 5 trials" in mitpack.refusal("submit", "few", *ABOUT)
    save(mitpack.folder / "results", *labs.study_runs(1))
    assert "Nothing was written" in mitpack("submit", "results", *ABOUT, "--dry-run").stdout
    assert sorted(path.name for path in mitpack.folder.iterdir()) == ["few", "results"]
    mitpack("submit", "results", *ABOUT)
    assert "there already" in mitpack.refusal("submit", "results", *ABOUT)
    assert "duplicate" in mitpack.refusal("submit", "results", "--lab", "B", "--study", "../../x", "--key-file", "key")


def test_a_table_is_submitted_as_an_import(mitpack):
    rows = [
        f"job,{side},n{n},{value + n % 2},s,haswell" for side, value in [("old", 100), ("new", 110)] for n in range(4)
    ]
    (mitpack.folder / "jobs.csv").write_text("\n".join(["benchmark,condition,node,value,unit,cpu", *rows]))
    mitpack("submit", "jobs.csv", *ABOUT, "--contrast", "Microcode")
    mitpack("site")
    (result,) = json.loads((mitpack.folder / "public/figures.json").read_text())["results"]
    assert (result["marks"], result["contrast"], round(result["cost_pct"])) == (["imported"], "microcode", 10)


def test_an_import_that_describes_its_host_is_accepted_and_marked(tmp_path):
    runs = labs.each(labs.study_runs(1), kind="imported", pack=None, plan=None)
    checked = check_submission(labs.add(tmp_path / "submissions", "lab/logs", runs))
    assert checked.problems == []
    results = findings(checked.submission, checked.comparisons).results
    assert {(each.contrast, each.marks) for each in results} == {("all", ("imported",))}


def test_submit_prints_the_repository_that_the_site_gives(mitpack):
    save(mitpack.folder / "results", *labs.study_runs(1))
    address = "https://example.org/owner/mitpack"
    shown = mitpack("submit", "results", *ABOUT, env={"MITPACK_REPOSITORY": f"{address}.git"}).stdout
    assert f"pull request at {address}\n" in shown
    assert words(shown).startswith("The submission is ready in site/submissions/cafe-lab/first, and nothing was sent.")


def test_an_address_that_is_none_is_refused(monkeypatch):
    monkeypatch.setenv("MITPACK_REPOSITORY", "javascript:alert(1)")
    with pytest.raises(InputError, match="MITPACK_REPOSITORY"):
        repository()


@pytest.mark.parametrize(
    ("changed", "contrast", "marks"), [("kernel", "update", ("update",)), ("microcode", "microcode", ())]
)
def test_an_update_study_is_accepted_and_a_slower_update_is_a_cost(tmp_path, changed, contrast, marks):
    def updated(run):
        new = run.conditions[0].observed == ON
        kernel = "6.12.9" if new and changed == "kernel" else "6.1.0"
        observed = replace(ON, microcode="0x50" if new and changed == "microcode" else "0x40")
        hosts = (replace(run.hosts[0], settings={"kernel release": kernel}),)
        return replace(
            run, hosts=hosts, conditions=(Condition(id="c", label="new" if new else "old", observed=observed),)
        )

    checked = check_submission(labs.add(tmp_path / "submissions", "lab/update", list(map(updated, labs.study_runs(1)))))
    assert checked.problems == []
    results = findings(checked.submission, checked.comparisons).results
    (result,) = (each for each in results if each.benchmark == "kernel/null-syscall")
    assert (result.contrast, result.marks, round(result.cost_pct, -1)) == (contrast, marks, 60)


def test_a_users_own_command_is_marked_and_its_text_stays_private():
    def with_command(run):
        own = replace(run.benchmarks[1], name="solver", workload_class=None, own=True, summary="./secret input")
        own = replace(own, definition="0123456789ab")
        trials = [replace(each, benchmark="solver") if each.benchmark == "hpc/hpl" else each for each in run.trials]
        return replace(run, benchmarks=(run.benchmarks[0], own), trials=tuple(trials))

    submission = labs.public("lab/own", list(map(with_command, labs.study_runs(1))))
    assert not re.search("secret|0123456789ab", str(submission))
    results = findings(submission, comparisons_of(submission)).results
    assert [each.marks for each in results if each.benchmark == "solver"] == [("own command",)]


def test_a_format_1_submission_opens_whole():
    (folder,) = DATA.glob("submission-format-1/*/*")
    checked = check_submission(folder)
    assert checked.problems == []
    (stored,) = (json.loads(path.read_text()) for path in folder.glob("*/run.json"))
    read = msgspec.json.decode(msgspec.json.encode(checked.submission.runs[0]))
    assert not list(lost(stored["trials"], read["trials"]))


# The project's rule, without the installing of its tools.
MAKEFILE = f"""check-pull-request:
\t@cd $(CLONE) && '{CHECKOUT}/site/check-pull-request.sh' "$$BASE"
"""


class Clone:
    def __init__(self, folder):
        self.folder, self.mitpack = folder, Cli(folder)
        identity = {f"GIT_{who}_{what}": "a@b" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self.env = os.environ | identity | {"GIT_CONFIG_GLOBAL": os.devnull, "GITHUB_STEP_SUMMARY": f"{folder}.md"}

    def shell(self, script, status=0):
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def check(self, status=0):
        return self.shell(f"'{CHECKOUT}/site/check-pull-request.sh' origin/main", status)

    def submit(self):
        results = save(self.folder.parent / "results", *labs.study_runs(1))
        shown = self.mitpack("submit", results, *ABOUT[:4], "--key-file", "../key").stdout
        self.shell("\n".join(line for line in shown.splitlines() if line.startswith("  git ")))
        return results


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(CHECKOUT / "site/submissions", tmp_path / "origin/site/submissions")
    Clone(tmp_path / "origin").shell("git init -b main; git add .; git commit -m first; git clone . ../clone")
    return Clone(tmp_path / "clone")


def test_the_check_refuses_code_beside_data_and_marks_problems(clone, tmp_path):
    clone.submit()
    clone.shell("echo >Makefile; git add .; git commit -m more")
    assert "another pull request: Makefile" in clone.check(1)
    clone.shell("git rm -q Makefile; echo >site/submissions/cafe-lab/first/$'x\\n::stop'; git add .; git commit -m x")
    said = clone.check(1).splitlines()
    assert [line.split("::")[1][:10] for line in said[1:]] == ["error file"]
    assert "stray file" in (tmp_path / "clone.md").read_text()


def test_the_check_points_out_a_change_to_a_merged_study(clone):
    clone.shell("git switch -c less; git rm -rq site/submissions/atlas; git commit -m less")
    assert "::warning::This changes or removes" in clone.check()


def test_the_check_sees_what_was_merged_after_the_branch_began(clone, tmp_path):
    clone.submit()
    labs.add(tmp_path / "origin/site/submissions", "faster-lab/same-runs", labs.study_runs(1))
    Clone(tmp_path / "origin").shell("git add .; git commit -m later")
    clone.shell("git fetch")
    assert "a duplicate" in clone.check(1)


def run_workflow(origin, branch, workspace):
    """The workflow's own commands, on the merge commit that GitHub makes for a pull request."""
    origin.shell(f"git switch --detach main; git merge --no-ff {branch}; git branch pull; git switch main")
    origin.shell(f"git clone --depth 2 --branch pull 'file://{origin.folder}' '{workspace}/submitted'")
    text = (CHECKOUT / ".github/workflows/submission.yml").read_text()
    return Clone(workspace).shell("\n".join(re.findall(r"^ +run: (.*)", text, re.M)))


def test_from_submit_through_the_workflow_and_a_merge_to_the_page(clone, tmp_path, browser):
    assert "changes no submission" in clone.check()
    results = clone.submit()
    printed = words(
        re.search(r"(?m)^kernel/null-syscall .*?(\+.*)", clone.mitpack("compare", results, "--verbose").stdout)[1]
    )
    assert printed.endswith("] slower")

    # The base branch moves on after the pull request was opened. Only its newest commit has the check.
    origin = Clone(tmp_path / "origin")
    (origin.folder / "Makefile").write_text(MAKEFILE)
    origin.shell("git add .; git commit -m 'A newer validator'")
    assert "No problems" in run_workflow(origin, "submit/cafe-lab/first", tmp_path / "workspace")
    assert printed in words((tmp_path / "workspace.md").read_text().replace("|", " "))

    origin.shell("git merge --no-ff submit/cafe-lab/first")
    origin.mitpack("site")
    front = origin.folder / "public/index.html"
    for device in browsing.DEVICES:
        with browsing.tab(browser, device, front.parent.as_uri()) as page:
            page.goto(front.as_uri())
            page.get_by_role("searchbox", name="Find your CPU").fill("Xeon E5-2680 v3")
            page.keyboard.press("Enter")
            row = page.locator("tr", has_text="kernel/null-syscall").filter(has_text="Café Lab")
            assert printed in words(row.inner_text()).replace("3 boots per side ", "")
            assert row.locator(".mark").count() == 0
            row.get_by_role("link", name="Café Lab").click()
            page.wait_for_url("**/studies/cafe-lab/first/index.html")
            assert page.inner_text("h1") == "Café Lab: first"
            assert browsing.accessibility_faults(page) == []
