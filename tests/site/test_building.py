"""Building the site again, with its cache, and from submissions that are not to be trusted."""

import csv
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import labs
from mitpack.site import building
from mitpack.submit.validation import check_submission
from site_pages import assert_whole
from support import CHECKOUT


def test_a_new_build_replaces_only_its_own_files(mitpack):
    root = mitpack.folder / "site/submissions"
    study = labs.add(root, "lab/study", labs.study_runs(1))
    mitpack("site")
    (mitpack.folder / "public/CNAME").write_text("mine")
    shutil.rmtree(study)
    mitpack("site")
    assert (mitpack.folder / "public/CNAME").exists()
    assert list(mitpack.folder.glob("public/studies/lab/*/*")) == []
    (mitpack.folder / "index.html").write_text("mine")
    assert "no file of a mitpack site" in mitpack.refusal("site", "--output", ".")


def test_a_cached_build_is_the_same_and_computes_only_what_changed(tmp_path, monkeypatch):
    root, cache = tmp_path / "submissions", tmp_path / "cache"
    folders = [labs.add(root, f"lab-{seed}/s", labs.study_runs(seed)) for seed in range(3)]
    computed = []
    monkeypatch.setattr(
        building, "check_submission", lambda folder: computed.append(folder) or check_submission(folder)
    )

    def build(name):
        computed.clear()
        problems = building.build_site(root, tmp_path / name, cache).validated.problems
        files = filter(Path.is_file, (tmp_path / name).rglob("*"))
        return problems or {path.relative_to(tmp_path / name): path.read_bytes() for path in files}

    first = build("first")
    min(cache.glob("*/contribution.msgpack")).write_bytes(b"damaged")
    assert build("second") == first
    assert len(computed) == 1

    described = folders[0] / "study.toml"
    described.write_text(described.read_text().replace("Invented", "Renamed"))
    assert b"Renamed lab-0" in build("third")[Path("families/haswell/index.html")]
    assert (computed, len(list(cache.iterdir()))) == ([folders[0]], 3)

    (folders[1] / "stray.txt").touch()
    shutil.copytree(folders[2], root / "lab-2/copy")
    assert re.search("stray file.*a duplicate", str(build("fourth")))


HOSTILE = "=1+1 <script>alert(1)</script><img src=x> {{< x >}} {{% x %}} {{ .Site }} **b** ../../up"


# The values that the schema or a rule holds to a form.
FORMAL = {"kind", "status", "better", "workload_class", "profile", "toggle", "started", "finished", "licence"}


def hostile(value, key=None):
    """Every free text, and every name in a mapping, with HOSTILE before it."""
    if isinstance(value, dict):
        prefix = HOSTILE if key in ("settings", "params", "vulnerabilities", "manifest") else ""
        return {prefix + name: hostile(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [hostile(inner, key) for inner in value]
    return HOSTILE + value if isinstance(value, str) and key not in FORMAL and not value.startswith("node-") else value


def test_every_submitted_field_stays_text(mitpack, browser):
    root = mitpack.folder / "site/submissions"
    labs.add(root, "a/measured", labs.study_runs(1, names=(*labs.FEW, *labs.SIZES), nodes=2))
    shutil.copytree(CHECKOUT / "site/submissions/oak-ridge", root / "b")
    shutil.copytree(CHECKOUT / "site/submissions/atlas/hs06-2018", root / "b/samples")
    for path in root.glob("*/*/*/run.json"):
        path.write_text(json.dumps(hostile(json.loads(path.read_text())) | {"id": path.parent.name}))
    for path in root.glob("*/*/study.toml"):
        texts = "".join(f"{key} = '{HOSTILE}'\n" for key in ("lab", "system", "notes"))
        path.write_text(f"format = 1\nlicence = 'CC0-1.0'\n{texts}")
    mitpack("site", "--output", "out/er/public")
    public = mitpack.folder / "out/er/public"
    assert all(path.is_relative_to(public) for path in mitpack.folder.glob("out/**/*.*"))
    page = browser.new_page()
    showing = 0
    for url, parsed in assert_whole(public).items():
        assert (parsed.tags.count("script"), {"img", "b"} & set(parsed.tags)) == (1, set())
        if "alert" in Path(url2pathname(urlparse(url).path)).read_text():
            page.goto(url)
            assert HOSTILE in page.text_content("main")
            showing += 1
    assert showing > 20
    for path in public.rglob("*.csv"):
        cells = [cell for line in csv.reader(path.read_text().splitlines()) for cell in line]
        assert any(cell.startswith(f"'{HOSTILE}") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
    assert not re.search(r"(?<!\\)[<*]", mitpack("validate", "--format", "markdown").stdout)
