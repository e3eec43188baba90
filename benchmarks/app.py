"""The app in a real Chromium: its first page, an edit on many rows, and a whole study of a large file.

`--image` draws the manual's picture of it instead.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from pactron.workflows.examples import example_csv
from tests.app.driving import App, choose, downloaded, enter, go, idle, press, tab_of_use, upload
from tests.chromium import QUIET

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "app.png"
_STARTS = 5
# From a click or Enter until the browser has drawn the new figures.
_TIMED = """async ([selector, typed]) => {
  const revision = () => document.getElementById("page").dataset.revision;
  const before = revision(), control = document.querySelector(selector), start = performance.now();
  if (typed === null) control.click();
  else Object.assign(control, { value: typed }).form.requestSubmit();
  while (revision() === before || document.querySelector("#effect .busy, #main > .busy")) {
    await new Promise(requestAnimationFrame);
  }
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


@contextmanager
def browser() -> Iterator[Any]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.set_default_timeout(1_200_000)
        yield page


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_page(page: Any, folder: Path) -> None:
    ours, least = [], []
    for _ in range(_STARTS):
        start = time.perf_counter()
        with closing(App(folder)) as app:
            page.goto(app.address)
            ours.append(time.perf_counter() - start)
        least.append(
            seconds(lambda: subprocess.run([sys.executable, "-m", "pactron", "--help"], capture_output=True))
        )
    shown, helped = statistics.median(ours), statistics.median(least)
    print(f"First page: {shown:.2f} s after the command, {shown / helped:.1f} times pactron --help")


def study(page: Any, folder: Path, example: str, target: str, rows: int) -> None:
    (table := folder.with_name(f"{example}.csv")).write_text(example_csv(example, rows))  # type: ignore[arg-type]
    with closing(App(folder)) as app:
        page.goto(app.address)
        steps = {"read": seconds(lambda: upload(page, table))}
        go(page, "Outcome")
        choose(page, "#target", target)
        steps["seal and describe"] = seconds(lambda: press(page, "#seal"))
        go(page, "Fit")
        page.check("#kind-credit" if example == "credit" else "#kind-risk")
        steps["fit"] = seconds(lambda: press(page, "#fit"))
        steps["open the editor"] = seconds(lambda: go(page, "Shape"))
        press(page, f"nav.tabs >> text={'utilisation' if example == 'credit' else 'temperature'}")
        edits = sorted(_edits(page))
        go(page, "Validate")
        steps["validate"] = seconds(lambda: press(page, "#open"))
        go(page, "Use")
        tab_of_use(page, "reports")
        steps["report"] = seconds(lambda: downloaded(page, "#want-clinical-docx"))
        assert not app.errors and not page.locator(".fault").count()
    print(f"{example}, {rows:,} rows: " + ", ".join(f"{name} {took:.1f} s" for name, took in steps.items()))
    middle = statistics.median(edits)
    print(
        f"  An edit: median {middle:.0f} ms, slowest {edits[-1]:.0f} ms, {middle / 1000 / steps['fit']:.4f} "
        "of the fit"
    )


def _edits(page: Any) -> Iterator[float]:
    first = float(page.input_value("#cut-0"))
    for turn in range(4):
        cut = f"{first - 0.1 * (turn + 1):.1f}"
        for change in (
            ("#points-1", str(13 + turn)),
            ("#cut-0", cut),
            ("#split-1", None),
            ("#merge-1", None),
        ):
            yield page.evaluate(_TIMED, change)
            idle(page)


def image(page: Any, folder: Path) -> None:
    page.set_viewport_size({"width": 1240, "height": 800})
    with closing(App(folder)) as app:
        page.goto(app.address)
        press(page, "#example-pneumonia")
        go(page, "Outcome")
        press(page, "#seal")
        go(page, "Fit")
        press(page, "#fit")
        go(page, "Shape")
        press(page, "nav.tabs >> text=temperature")
        enter(page, "#cut-1", "39")
        page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
        page.screenshot(path=IMAGE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--image", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, browser() as page:
        folder = Path(scratch, "studies")
        if asked.image:
            image(page, folder)
            return
        first_page(page, folder)
        for example, target in (("pneumonia", "died"), ("credit", "defaulted")):
            study(page, folder, example, target, asked.rows)


if __name__ == "__main__":
    main()
