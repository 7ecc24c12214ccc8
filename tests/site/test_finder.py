"""A CPU's name leads to its own family or to a question, and never to another family."""

import re

import pytest

from mitpack.host.cpu import architecture, from_name
from mitpack.host.products import products
from mitpack.site.names import family_title

EXAMPLES = [(name, family) for family, sold_as in products().items() for name in sold_as.examples]
LOOKALIKES = [
    ("Xeon Gold 6338", "icelake"),
    ("Xeon Gold 6348H", "cooperlake"),
    ("Xeon Platinum 8358P", "icelake"),
    ("INTEL(R) XEON(R) SILVER 4510", "sapphirerapids"),
    ("Xeon Silver 4514Y", "emeraldrapids"),
    ("Xeon Platinum 8558P", "emeraldrapids"),
    ("Xeon 6530P", "graniterapids"),
    ("Xeon Gold 6530", "emeraldrapids"),
    ("Xeon Gold 6248R", "cascadelake"),
    ("Xeon Gold 5120", "skylake"),
    ("Intel(R) Xeon(R) CPU            5160  @ 3.00GHz", "core2"),
    ("Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "sandybridge"),
    ("Xeon E5-2687W v2", "ivybridge"),
    ("E5-2680v4", "broadwell"),
    ("AMD EPYC 7F52 16-Core Processor 2.35GHz", "zen2"),
    ("EPYC 7773X", "zen3"),
    ("EPYC-7763", "zen3"),
    ("AMD Opteron(TM) Processor 6274", "bulldozer"),
    ("Skylake-SP", "skylake"),
    ("zen 3", "zen3"),
    ("Ice Lake", "icelake"),
]
INCOMPLETE = [
    ("Xeon E5-2697", {"ivybridge", "haswell", "broadwell"}),
    ("6230", {"cascadelake", "bulldozer"}),
    ("Xeon 6230", {"cascadelake"}),
    ("7543", {"zen3"}),
    ("9654P", {"zen4"}),
    ("2680 v3", {"haswell"}),
    ("Xeon 5120", {"skylake"}),
    ("Core i9", {"cometlake"}),
    ("623", set()),
    ("Xeon 6369P", set()),
    ("Core i9-9900X", set()),
    ("EPYC 7763 or EPYC 9654", {"zen3", "zen4"}),
]


@pytest.fixture
def ask(visit):
    """Types a name, and gives the families that are offered and the finder's question."""
    page = visit("")

    def offered(name):
        page.get_by_role("searchbox", name="Find your CPU").fill(name)
        links = page.locator(".found a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
        return {link.split("/")[1] for link in links}, page.inner_text(".finder output")

    return offered


def test_the_finder_and_an_import_take_a_whole_name_for_the_same_family(ask):
    for name, family in [*EXAMPLES, *LOOKALIKES]:
        assert from_name(name).family == family, name
        if name != "Xeon E5-2670":
            assert ask(name) == ({family}, ""), name


def test_a_first_generations_name_may_only_lack_its_version(ask):
    families, question = ask("Xeon E5-2670")
    assert families == {"sandybridge", "ivybridge", "haswell", "broadwell"}
    assert question.startswith("Which one")


@pytest.mark.parametrize(("name", "families"), INCOMPLETE)
def test_an_incomplete_name_gets_a_question_and_opens_no_page(ask, visit, address, name, families):
    assert from_name(name).vendor == "unknown"
    page = visit("")
    offered, question = ask(name)
    assert offered == families
    assert "type the whole model name" in question.lower()
    page.evaluate("document.addEventListener('click', () => { window.clicked = true })")
    page.keyboard.press("Enter")
    assert (page.url, page.evaluate("window.clicked")) == (address, None)


def test_a_family_without_products_is_found_by_its_title(ask):
    assert ask("IBM z15") == ask("z15") == ({"z15"}, "")


def test_a_filter_finds_a_family_by_any_of_its_products(visit):
    table = visit("").locator("table.published")
    table.locator("xpath=preceding-sibling::form[1]").get_by_label("Filter").fill("EPYC 7543")
    assert set(table.locator("tbody tr:visible > th a").all_inner_texts()) == {"AMD Zen 3"}


@pytest.mark.parametrize("family", products())
def test_every_family_that_is_sold_has_ids_and_a_title(family):
    assert architecture(family)
    assert family_title(family) != family


def test_a_real_hosts_model_name_opens_no_wrong_family(corpus, ask):
    right = 0
    for host in corpus.glob("hosts/*/expected.json"):
        model = re.search(r"^model name\s*: (.*)", (host.parent / "proc/cpuinfo").read_text(), re.M)
        families, question = ask(model[1]) if model else (None, "no name")
        if not question:
            assert families == {re.search(r'"family": "(.*?)"', host.read_text())[1]}, model[1]
            right += 1
    assert right >= 20
