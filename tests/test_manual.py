"""Each page's `sh` and `python` examples run, in their order, in an empty folder beside a server."""

import re
import shlex
import sys

import pytest

from support.manual import ROOT, run
from support.server import Server

PAGES = ["tutorial", "auto", "matlab", "methods", "comparisons", "files", "cli", "python", "exports"]
PAGES += ["forecasting", "settings", "paper", "watching", "signals"]
PAGES += [f"guides/{guide.stem}" for guide in sorted(ROOT.glob("docs/guides/*.md"))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("manual")) as server:
        yield server


def script(page, url):
    """Python blocks that follow one another share an interpreter."""
    text = (ROOT / page).read_text(encoding="utf-8").replace("http://127.0.0.1:8000", url)
    steps = []
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.S):
        if language == "python" and steps and steps[-1][0] == language:
            code = steps.pop()[1] + code
        steps.append((language, code))
    assert steps
    python = shlex.quote(sys.executable)
    lines = [code if language == "sh" else f"{python} -c {shlex.quote(code)}\n" for language, code in steps]
    return f'gabp() {{ {python} -m gabp "$@"; }}\n' + "".join(lines)


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md", *(f"docs/{page}.md" for page in PAGES)])
def test_the_examples_run(page, server, tmp_path):
    (tmp_path / "app").symlink_to(ROOT / "app")
    examples = script(page, server.url)
    run(examples, tmp_path, [program for program in ("curl", "jq") if program in examples])


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-").lower() for one in headings]
