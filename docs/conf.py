"""Builds the site from the repository's own pages: see `./run docs`."""

import re
from typing import Any

import dantzig_path

project = "dantzig_path"
release = dantzig_path.__version__
author = copyright = "the dantzig_path developers"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst"]
myst_heading_anchors = 3
highlight_language = "none"
smartquotes_action = "D"  # dashes only: quotes may be those of code
html_theme = "furo"
html_static_path, html_css_files = ["site.css"], ["site.css"]
html_title = f"{project} {release}"

# Every reference must resolve. But in a docstring, `name` may be a parameter as well as an object.
nitpicky = True
default_role = "py:obj"
nitpick_ignore_regex = [("py:obj", r"(?!dantzig_path\.).*")]

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, EmpiricalCovariance, tuple, str, BaseException",
    "exclude-members": "set_fit_request, set_score_request, get_metadata_routing",
}
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]


def _add_contents(_: Any, name: str, source: list[str]) -> None:
    """The README's table of pages is the site's navigation."""
    if name == root_doc:
        pages = re.findall(r"^\| \[(.+?)\]\((\S+)\.(?:md|rst)\)", source[0], re.MULTILINE)
        entries = "".join(f"{title} <{page}>\n" for title, page in pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{entries}```\n"


def _skip_fields(_: Any, what: str, name: str, member: Any, skip: bool, options: Any) -> bool:
    """A named tuple's docstring describes its fields."""
    return skip or str(member.__doc__).startswith("Alias for field")


def setup(app: Any) -> None:
    app.connect("source-read", _add_contents)
    app.connect("autodoc-skip-member", _skip_fields)
