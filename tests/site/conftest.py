"""A site that is built by real Hugo, served under a path prefix and opened in a real browser."""

import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import browsing
import labs
from site_pages import REPOSITORY
from support import CHECKOUT, Cli


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def public(tmp_path_factory):
    """The real content, and five invented labs with two submissions each."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(CHECKOUT / "site/submissions", folder / "site/submissions")
    labs.generate(folder / "site/submissions", 10, labs=5, families=["haswell"])
    Cli(folder)("site", "--output", "www/sub/path", env={"MITPACK_REPOSITORY": REPOSITORY})
    return folder / "www/sub/path"


@pytest.fixture(scope="session")
def address(public):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=public.parents[1])) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/sub/path/"
        server.shutdown()


@pytest.fixture(scope="module")
def visit(browser, public, address):
    """Opens a page of the site. A new tab is slow to open, so there is one for each device."""
    tabs = {}
    with ExitStack() as opened:

        def open_page(path, device="desktop", scripts=True):
            if (device, scripts) not in tabs:
                tab = browsing.tab(browser, device, address, java_script_enabled=scripts)
                tabs[device, scripts] = opened.enter_context(tab)
            if path == "machine":
                path = f"{min(public.glob('history/lab-1/*')).relative_to(public)}/"
            if path == "pool":
                path = f"{min(public.glob('families/haswell/pooled/*')).relative_to(public)}/"
            tabs[device, scripts].goto(address + path)
            return tabs[device, scripts]

        yield open_page


@pytest.fixture(params=browsing.DEVICES)
def device(request):
    return request.param
