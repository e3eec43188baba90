import pytest

from tests.chromium import browser as browser


@pytest.fixture
def opened(browser, tmp_path):
    """Open HTML from a file, offline. The test fails if the page asks for anything or logs an error."""
    # A zone far from UTC shows up any date that is read as local time.
    context = browser.new_context(offline=True, timezone_id="Pacific/Auckland")
    context.set_default_timeout(60_000)
    page, path, faults = context.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))

    def show(html, width=1200):
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert faults == []
