import shutil

import pytest

from tests.app.driving import STORED, App
from tests.chromium import browser as browser


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    started = App(tmp_path_factory.mktemp("studies"))
    yield started
    started.close()


@pytest.fixture
def app(running):
    """The tests share one server, and none may make it log a fault of its own."""
    before = running.errors
    yield running
    assert running.errors == before


@pytest.fixture
def stored(app, tmp_path):
    """A copy of the study of format 1."""
    shutil.copytree(STORED, app.folder / tmp_path.name)
    return f"/study/{tmp_path.name}"


@pytest.fixture
def tab(browser):
    """Opens an app in a tab. The test fails if a page asks for anything elsewhere or logs an error."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}), []
    context.set_default_timeout(120_000)

    def opened(app):
        page = context.new_page()
        own = (app.root, "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        # A refused form is answered with the status 422, which the browser logs.
        page.on("console", lambda message: "422" in message.text or faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.goto(app.address)
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def page(app, tab):
    return tab(app)
