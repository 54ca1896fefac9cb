"""Sphinx's settings. `make docs` builds the manual from the root of the repository."""

import condens

project = "condens"
release = condens.__version__

extensions = [
    "myst_nb",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx-mathjax-offline",  # copies MathJax into the manual, so that it reads without a network
]

# The pages keep their places in the repository, so that one relative link works in both.
root_doc = "docs/index"
include_patterns = ["docs/*.md", "docs/api/*.rst", "vignettes/*.ipynb"]
exclude_patterns = [".*", "build"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
smartquotes = False

# The vignettes show their committed outputs. `make vignettes` is what runs them.
nb_execution_mode = "off"

default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings give the types, in words
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"condens {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_extra_path = ["root"]
html_copy_source = False
html_show_copyright = False
