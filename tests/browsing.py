"""Opening pages in a real browser, and the checks that every page must pass."""

import io
import unicodedata
from contextlib import contextmanager

import pypdf

from support import CHECKOUT, words

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark", "has_touch": True},
}

# A line may end at a space, a hyphen or a slash. A word too long for a line, such as a digest, has to be broken.
_BROKEN_WORDS = r"""() => {
  const broken = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[\w.%]+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1 && word[0].length < 30) broken.push(word[0]);
    }
  }
  return broken;
}"""
_FOCUS_IS_VISIBLE = """() => {
  const [box] = document.activeElement.getClientRects();
  const onTop = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  return document.activeElement.contains(onTop);
}"""


@contextmanager
def tab(browser, device, within, **options):
    """A page that must log no error, and ask for nothing whose address doesn't start with `within`."""
    context = browser.new_context(**DEVICES[device] | options)
    page, faults = context.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(within) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


def broken_words(page):
    return page.evaluate(_BROKEN_WORDS)


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def accessibility_faults(page):
    # Rows repeat each other, and axe takes seconds for each hundred.
    page.evaluate("document.querySelectorAll('tbody tr:nth-child(n+7)').forEach(row => row.remove())")
    page.evaluate((CHECKOUT / ".tools/axe/node_modules/axe-core/axe.min.js").read_text())
    # From the disk, axe would fetch the style sheet itself, which a page's policy forbids.
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    return [(fault["id"], fault["nodes"][0]["html"]) for fault in found]


def focus_stays_visible(page, table, steps=25):
    """Go backwards with the keyboard from a table's last link, which scrolls each link towards the sticky heading."""
    table.locator("tbody a").last.focus()
    for _ in range(steps):
        page.keyboard.press("Shift+Tab")
        if not page.evaluate(_FOCUS_IS_VISIBLE):
            return False
    return True


def column(table, name, rows="tr"):
    """The visible texts of a column, without their small print."""
    cells = table.locator(f'tbody {rows}:visible > [data-name="{name}"]')
    return cells.evaluate_all("cells => cells.map(cell => cell.innerText.trim().split('\\n')[0])")


def names(table):
    return [text.strip().split("\n")[0] for text in table.locator("tbody tr:visible > th").all_inner_texts()]


def filter_of(table):
    """The form that stands above a table."""
    return table.locator("xpath=preceding-sibling::form[1]")


def printed(page, **options):
    """The text of each sheet of paper, without its ligatures."""
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(**{"format": "A4"} | options))).pages
    return [words(unicodedata.normalize("NFKC", sheet.extract_text())) for sheet in sheets]
