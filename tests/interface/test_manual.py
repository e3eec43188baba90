"""Every command and snippet of the manual runs, and every link leads somewhere."""

import doctest
import re
import shlex
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from tests.export.engines import program

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [path for path in sorted((ROOT / "src").rglob("*.py")) if ">>> " in path.read_text()]
BLOCK = re.compile(r"^```(sh|python|c|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(block):
    """Each pactron command with its comment, once its input is written. CI installs and tests."""
    for line in block.replace("\\\n", " ").splitlines():
        for part in line.split(" && "):
            words = shlex.split(part, comments=True)
            if words and Path(words[0]).name == "pactron":
                yield words[1:], part.partition("  # ")[2]
            elif words[:1] == ["printf"]:
                subprocess.run(["sh", "-c", part], check=True)
            else:
                assert not words or words[0] in ("python3", ".venv/bin/pytest"), f"cannot run {part!r}"


def compile_and_run(transcript):
    program("cc")
    for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", transcript, re.MULTILINE):
        assert (
            subprocess.run(["sh", "-c", command], check=True, capture_output=True, text=True).stdout == output
        )


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", page.read_text())],
    ids=lambda page: page.name,
)
def test_examples_run_and_the_tutorials_show_their_output(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "sh":
            for words, comment in commands(block):
                outcome = cli(*words)
                assert outcome.status == 0, (words, outcome.err)
                printed = outcome.out
                assert all(figure in printed for figure in re.findall(r"\d[\d.]{2,}", comment)), words
        elif page.name != "tutorials.md":
            continue
        elif language == "c":
            Path("main.c").write_text(block)
        elif block.startswith("$ "):
            compile_and_run(block)
        else:
            assert [line for line in block.splitlines() if line not in printed] == []


def test_the_readme_shows_the_real_card(cli):
    shown = re.search(r"^```text\n(.*?)^```", PAGES[0].read_text(), re.MULTILINE | re.DOTALL)[1]
    assert shown in cli("fit", "--example", "breast-cancer", "--max-terms", 3).out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_in_docstrings_give_what_they_show(path):
    name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted and not failed
