"""What several tests of the site look for in its pages."""

import re
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin

REPOSITORY = "https://example.org/owner/mitpack"


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.base, self.links, self.ids, self.tags = path.as_uri(), set(), set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        self.ids.add(attributes.get("id"))
        if tag == "base":
            self.base = urljoin(self.base, attributes["href"])
        elif tag != "link" and (target := attributes.get("href", attributes.get("src"))):
            self.links.add(urljoin(self.base, target))


def assert_whole(public):
    """Every link leads to a file and a place within the site, and every page is linked to."""
    pages = {path.as_uri(): Links(path) for path in public.rglob("*.html")}
    files = {path.as_uri() for path in public.rglob("*.*")}
    links = {
        urldefrag(re.sub(r"\?[^#]*", "", link))
        for page in pages.values()
        for link in page.links
        if link.startswith("file:")
    }
    assert {url for url, place in links if url not in files or (place and place not in pages[url].ids)} == set()
    assert set(pages) <= {url for url, _ in links}
    return pages


def by_benchmark(page):
    return page.get_by_role("table", name="All mitigations, by benchmark")


def first_numbers(cells):
    found = (re.search(r"[+-]\d+(?:\.\d+)?|^0", text) for text in cells)
    return [float(number[0]) for number in found if number]
