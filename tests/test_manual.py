"""What the manual shows must exist: its commands, flags and routes, and the pages that it links to."""

import re
from pathlib import Path

from imgsearch.core.settings import Settings
from imgsearch.web.app import create_app
from tools import make_reference

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def test_the_reference_of_commands_is_current():
    assert PAGES[make_reference.PAGE] == make_reference.reference(), "Run python -m tools.make_reference"


def test_every_command_flag_and_route_of_the_manual_exists(tmp_path):
    flags = {
        name: {"--help", *(flag for option in command.params for flag in (*option.opts, *option.secondary_opts))}
        for name, command in make_reference.commands()
    }
    unknown = []
    for text in PAGES.values():
        for line in re.findall(r"(?:^|`)(?:imgsearch|\./run) ([a-z][^`#|\n]*)", "\n".join(code_in(text)), re.M):
            name = max((name for name in flags if f"{line} ".startswith(f"{name} ")), key=len, default=None)
            if line.split()[0] not in ("test", "airflow"):
                unknown += [line] if not name or set(re.findall(r"(?<= )--[a-z-]+", line)) - flags[name] else []
    routes = create_app(Settings(home=tmp_path), "http://127.0.0.1:1/solr").openapi()["paths"]
    for method, path in re.findall(r"`(GET|POST) (/[\w/]*)", PAGES[ROOT / "docs/api.md"]):
        unknown += [] if method.lower() in routes.get(path.replace("DIGEST", "{digest}"), ()) else [path]
    assert unknown == []


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def code_in(text):
    blocks = re.findall(r"```sh\n(.*?)```", text, re.S)
    return [*blocks, *re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.S))]
