"""What helps a newcomer to read any page: its terms, its contents and its ranges."""

from typing import get_args

import pytest

from mitpack.records.contrast import Contrast, ContrastKind
from mitpack.records.host import State
from mitpack.records.results import Mark
from mitpack.render import glossary
from mitpack.render.document import Fold, Heading, Meanings, Page, Paragraph, Span, facts, paragraph, table
from mitpack.site import names
from support import words

# The texts of the ranges and intervals that have parts on two lines, and how many there are in all.
BROKEN_RANGES = r"""() => {
  const ranges = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const found of texts.currentNode.data.matchAll(/[+-][\d.]+(\sto|,)\s[+-][\d.]+[%\]]/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, found.index);
      range.setEnd(texts.currentNode, found.index + found[0].length);
      ranges.push(range);
    }
  }
  const lines = range => new Set([...range.getClientRects()].map(box => Math.round(box.top))).size;
  return [ranges.filter(range => lines(range) > 1).map(String), ranges.length];
}"""


def layout(*blocks):
    """Each block's kind or, of the meanings that were added, their terms."""
    explained = glossary.explained(Page("index.html", "", blocks)).blocks
    return [
        [name for name, _ in each.pairs] if isinstance(each, Meanings) else type(each).__name__ for each in explained
    ]


def test_a_term_is_explained_once_after_its_sentence_or_above_its_table():
    rows = table("Costs", ["Benchmark"], [["kernel/control"], ["with SSBD"]])
    assert layout(paragraph("Plain."), paragraph("SSBD is on."), rows, paragraph("SSBD again.")) == [
        *("Paragraph", "Paragraph", ["SSBD"]),
        *(["The control"], "Table", "Paragraph"),
    ]


def test_a_term_in_a_closed_section_is_explained_again_outside_it():
    assert layout(Fold("More", [paragraph("SMT")]), paragraph("SMT")) == ["Fold", "Paragraph", ["SMT"]]


@pytest.mark.parametrize("mark", get_args(Mark))
def test_every_mark_is_explained_but_not_the_ordinary_word(mark):
    (span,) = names.marked([mark])
    assert f'The mark "{span.text}"' in layout(Paragraph([span]))[1]
    assert "The mark" not in str(layout(Paragraph([Span(span.text)])))


@pytest.mark.parametrize("state", get_args(State))
def test_every_state_is_explained(state):
    assert layout(facts([("State", state)]))[1] == [f"State {state}"]


@pytest.mark.parametrize("kind", [kind for kind in get_args(ContrastKind) if kind != "other"])
def test_every_contrast_is_explained(kind):
    name = {"only": "mds", "vectors": "no_user_kernel", "custom": "ours", "live": "ssbd"}.get(kind)
    assert len(layout(Heading(names.contrast_name(Contrast(kind, name))))) == 2


@pytest.mark.parametrize(
    ("name", "used", "meaning"),
    [
        ("mixed", "SSBD", "Speculative Store Bypass Disable"),
        ("mixed", "state unprotected", "Every mitigation that can be switched off is off"),
        ("whole pack", "kernel/control", "a loop that no mitigation touches"),
        ("by hand", "All mitigations", "full protection"),
    ],
)
def test_a_report_explains_a_term_where_it_first_appears(visit, name, used, meaning):
    text = words(visit(name).inner_text("main")).lower()
    assert text.count(meaning.lower()) == 1
    assert abs(text.index(meaning.lower()) - text.index(used.lower())) < 400


def test_the_contents_follow_the_answer_and_lead_to_every_heading(visit, device):
    page = visit("mixed", device, scripts=False)
    contents = page.get_by_role("navigation", name="Contents")
    assert contents.bounding_box()["y"] > page.locator(".tiles").bounding_box()["y"]
    links = contents.get_by_role("link")
    assert set(page.locator("h2").all_inner_texts()) < set(links.all_inner_texts())
    for link in links.all():
        link.click()
        assert page.inner_text(":target") == link.inner_text()


def test_no_range_breaks_across_lines(visit):
    page = visit("by hand")
    for width in range(340, 760, 35):
        page.set_viewport_size({"width": width, "height": 800})
        broken, count = page.evaluate(BROKEN_RANGES)
        assert (broken, count > 20) == ([], True)
