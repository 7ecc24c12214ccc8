"""Reports that are built by real Hugo, and opened from disk in a real browser."""

from contextlib import ExitStack
from functools import cache

import pytest

import browsing
from mitpack.compare.compare import compare
from mitpack.estimate.impact import impact
from mitpack.records.comparison import Limits
from mitpack.report.gate import of_page
from mitpack.report.report import write_report
from reported import MIX, STUDIES


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Each report is built once."""

    @cache
    def build(name):
        runs = STUDIES[name]()
        by = "node" if name == "by node" else None
        comparisons = compare(runs, by=by)
        impacts = [impact(comparisons[0], MIX, 900)] if name == "all" else []
        judged = of_page(comparisons, Limits(3, {"kernel": 50})) if name == "update" else None
        return write_report(
            comparisons, tmp_path_factory.mktemp("report"), runs=runs, by=by, judged=judged, impacts=impacts
        )

    return build


@pytest.fixture(params=browsing.DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module")
def visit(browser, built, tmp_path_factory):
    """Opens a report. A new tab is slow to open, so there is one for each device."""
    with ExitStack() as opened:

        @cache
        def tab(device, scripts):
            within = tmp_path_factory.getbasetemp().as_uri()
            return opened.enter_context(browsing.tab(browser, device, within, java_script_enabled=scripts))

        def open_report(name, device="desktop", scripts=True):
            page = tab(device, scripts)
            page.emulate_media(media="null")
            page.set_viewport_size(browsing.DEVICES[device]["viewport"])
            page.goto(built(name).as_uri())
            return page

        yield open_report
