"""The page that compares CPU families."""

import browsing
from support import words


def picked(page):
    return page.locator(".side-by-side thead a").all_inner_texts()


def side_by_side_line(page, name):
    return [
        words(text) for text in page.locator("tr", has=page.get_by_text(name)).first.locator("td").all_inner_texts()
    ]


def test_cpus_are_picked_side_by_side_and_the_link_reopens_the_view(visit, device, address):
    page = visit("families/zen5/", device)
    page.get_by_role("link", name="compare it with other CPUs").click()
    for title in ("Intel Ice Lake", "Intel Haswell", "Intel Skylake"):
        page.get_by_role("combobox").select_option(label=title)
        page.get_by_role("button", name="Add").click()
    page.get_by_role("button", name="Remove Intel Ice Lake").click()
    link = page.get_by_role("link", name="Link to this view").get_attribute("href")
    assert link == page.url == f"{address}side-by-side/index.html?cpus=zen5,haswell,skylake"

    page = visit(link.removeprefix(address), device)
    assert picked(page) == ["AMD Zen 5", "Intel Haswell", "Intel Skylake"]
    zen5, haswell, skylake = side_by_side_line(page, "with 25% of its time in the kernel")
    assert (zen5, haswell) == ("0 to +27% estimate", "0 to +54% estimate typically +5.0%")
    assert skylake.startswith("no upper end estimate")
    assert side_by_side_line(page, "CVE-2017-5754") == ["not listed", *["PTI slows kernel entries"] * 2]
    zen5, haswell, _ = side_by_side_line(page, "Kernel microbenchmarks")
    assert (zen5, "5 labs" in haswell) == ("not measured", True)
    assert not page.get_by_text("Indirect Target Selection").is_visible()
    assert not browsing.overflows(page)


def test_a_typed_address_picks_cpus_and_stays_text(visit):
    page = visit("side-by-side/?cpus=Zen4;%20HASWELL,zen4,<img src=x>")
    assert picked(page) == ["AMD Zen 4", "Intel Haswell"]
    assert page.locator("output").inner_text() == "Not a CPU family of this site: <img, src=x>."


def test_without_scripts_every_cpu_is_side_by_side(visit, public):
    assert len(picked(visit("side-by-side/", scripts=False))) == len(list(public.glob("families/*")))
