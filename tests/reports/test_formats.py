import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from condens.reports import Report
from condens.reports.content import Column, Content, Table

NAME = "<b>a_b & 50% $x$</b>"
NAMES = [NAME, "a|b", "größe", '[x] \\input{y} ~^"#*`', "µ β 日本", "two\nlines"]


@pytest.fixture(scope="module")
def report():
    rule = " and ".join(f"{name} <= 0.{k}" for k, name in enumerate(NAMES * 2))
    numbers = [Column(f"q{k}", [1e3 * k + 11, 1e3 * k + 22], errors=[1, 2]) for k in range(1, 12)]
    wide = (Column("node", [7, 8], "count"), Column("rule", [rule, "x" * 200], "text"), *numbers)
    branches = ["all rows", *("|   " * k + f"`-- {NAMES[k % 6]} in {{a, b}}" for k in range(70))]
    tree = (Column("split", branches, "branches"), Column(NAME, np.arange(71) + 0.5))
    tables = (
        Table("wide", f"Leaves of {NAME}", wide, f"* {rule}"),
        Table("tree", "", tree),
        Table("names", "Names", (Column("a|b", NAMES, "text"),)),
        Table("empty", "Nothing", (Column("x", []),)),
    )
    return Report(Content(f"Tree for {NAME}", (("Formula", rule),), tables, (f"[{rule}]",)))


def test_text_fits_80_columns_and_loses_no_number(report):
    text = str(report)
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"{k},011" in text and f"{k},022" in text for k in range(1, 12))
    assert NAME in text


def test_a_wrapped_branch_keeps_the_lines_of_the_tree():
    splits = Column(
        "split", ["all rows", "|-- g in {" + "level, " * 14 + "z}", "`-- rest"], "branches"
    )
    lines = str(Report(Content("T", tables=(Table("t", "", (splits,)),)))).splitlines()
    assert [line[:7] for line in lines[-3:]] == ["|-- g i", "|     l", "`-- res"]


def test_names_stay_text_in_html(report):
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(report._repr_html_())
    assert "b" not in tags
    assert set(NAMES[:-1]) <= set(texts)


def test_names_stay_text_in_markdown(report):
    markdown = report.to_markdown()
    assert "<b>" not in markdown
    assert r"&lt;b>a\_b & 50% \$x\$&lt;/b>" in markdown
    for block in markdown.split("\n\n"):
        if block.startswith("|"):
            assert len({len(re.findall(r"(?<!\\)\|", line)) for line in block.splitlines()}) == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_no_package(report, tmp_path):
    document = (
        f"\\documentclass{{article}}\\begin{{document}}\n{report.to_latex()}\\end{{document}}"
    )
    (tmp_path / "report.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull \\vbox" not in done.stdout


def test_latex_escapes_every_special_character(report):
    assert r"$<$b$>$a\_b \& 50\% \$x\$$<$/b$>$" in report.to_latex()
    assert report.to_latex().isascii()


def test_tables_are_unrounded_data_frames(report):
    wide = report.tables["wide"]
    assert wide["q3"].tolist() == [3011, 3022]
    assert wide["q3 SE"].tolist() == [1, 2]


@pytest.mark.parametrize("length", [17, 33, 45, 60])
def test_no_word_is_broken(length):
    name = "engine_displacement_in_litres_as_the_maker_reported_it_at_first"[:length]
    rule = f"1.5 <= {name} < 2.5 and model in {{{name}, b}}"
    branches = ["all rows", *("|   " * k + f"`-- {rule} *" for k in range(12))]
    nodes = Column("node", range(13), "count")
    numbers = [Column(heading, np.arange(13) + 0.5) for heading in (name, "mean", "sd")]
    tables = (
        Table("tree", "", (nodes, Column("split", branches, "branches"), *numbers)),
        Table("leaves", "Leaves", (nodes, Column("rule", [rule] * 13, "text"), *numbers)),
    )
    report = Report(Content("T", (("Formula", f"y~{name}+{name}+{name}"),), tables, (rule,)))
    times = 3 + 12 * 2 + 13 * 2 + 2 + 2
    assert str(report).count(name) == times
    assert max(map(len, str(report).splitlines())) <= 80
    assert report.to_latex().count(name.replace("_", r"\_")) >= times  # headings can repeat


def test_a_name_longer_than_a_line_is_divided_between_its_words():
    name = "_".join(["population"] * 12)
    text = str(Report(Content("T", notes=(name,))))
    assert text.count("population") == 12 and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("1 <= x < 2 and (z >= 3 or missing)", r"1 $\le$ x $<$ 2 and (z $\ge$ 3 or missing)"),
        ("<= 3", r"$\le$ 3"),
        ("g != a", r"g $\ne$ a"),
        ("income = <=50K", "income = $<$=50K"),
        ("age != <= 5", r"age $\ne$ $<$= 5"),
        ("age in {<= 5, >= 9}", r"age in \{$<$= 5, $>$= 9\}"),
        ("I(log(x) >= 3) >= 0.5", r"I(log(x) $>$= 3) $\ge$ 0.5"),
    ],
)
def test_latex_sets_comparisons_as_signs_but_not_a_users_code_or_levels(text, latex):
    assert rf"\item {latex}" + "\n" in Report(Content("T", notes=(text,))).to_latex()
