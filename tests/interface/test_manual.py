"""Every command and snippet of the manual runs, and every link leads somewhere."""

import doctest
import re
import shlex
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

import pactron
from docs import make_options
from tests.export.engines import program

ROOT = Path(__file__).parents[2]
README, REFERENCE = ROOT / "README.md", ROOT / "docs" / "reference.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [path for path in sorted((ROOT / "src").rglob("*.py")) if ">>> " in path.read_text()]
BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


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


def run_commands(block, cli):
    """A comment beside a command gives its exit status, or figures that it prints."""
    printed = ""
    for words, comment in commands(block):
        outcome = cli(*words)
        assert outcome.status == (3 if comment == "exits with 3" else 0), (words, outcome.err)
        assert all(figure in outcome.out for figure in re.findall(r"\d[\d.]{2,}", comment)), words
        printed += outcome.out
    return printed


def assert_shown_in_order(shown, printed):
    rest = printed
    for line in filter(None, shown.splitlines()):
        _, found, rest = rest.partition(line)
        assert found, f"{line!r} is not in its place in:\n{printed}"


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", page.read_text())],
    ids=lambda page: page.name,
)
def test_examples_run_and_print_what_is_shown(page, cli, tmp_path, monkeypatch):
    """A text block is output if it stands right under commands, or anywhere in the README."""
    monkeypatch.chdir(tmp_path)
    names, printed, commands_end = {}, "", None
    for match in BLOCK.finditer(page.read_text()):
        language, file, block = match.groups()
        if file:
            Path(file).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "sh":
            printed, commands_end = run_commands(block, cli) or printed, match.end()
        elif language == "console":
            compile_and_run(block)
        elif language == "text" and (page == README or match.start() - 1 == commands_end):
            assert_shown_in_order(block, printed)


def test_the_readme_links_to_every_page():
    linked = {ROOT / file for file in re.findall(r"\]\((docs/[^)#]*\.md)", README.read_text())}
    assert linked == set(PAGES) - {README}


def test_the_table_of_options_is_up_to_date():
    assert make_options.PAGE.read_text(encoding="utf-8") == make_options.page(), (
        "run python docs/make_options.py"
    )


def command_names(cli):
    return re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.MULTILINE)


def test_every_flag_in_the_prose_exists(cli):
    helps = " ".join(cli(name, "--help-all").out for name in command_names(cli))
    pages = [page for page in PAGES if page.stem not in ("benchmarks", "scale", "contributing")]
    named = re.findall(r"`(?:pactron )?(?:[a-z]+ )?(--[a-z][\w-]*)", " ".join(map(Path.read_text, pages)))
    assert named and set(named) - set(re.findall(r"--[\w-]+", helps)) == set()


def test_the_reference_names_every_command_and_public_name(cli):
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]*)`", REFERENCE.read_text()))))
    listed = command_names(cli)
    modules = (pactron, pactron.theory, pactron.report, pactron.reproduce)
    assert "fit" in listed
    assert {*listed, *(name for module in modules for name in module.__all__)} - named == set()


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
