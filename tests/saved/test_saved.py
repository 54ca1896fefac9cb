"""Files of every format still open and predict the same, and the current format is pinned."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from condens import load
from condens.errors import InputError
from condens.formula import Frame
from condens.state import STORED
from condens.storage import archive, migrations
from condens.storage.migrations import FORMAT
from condens.storage.records import CONTENT, Record, read_records
from tests.saved.fits import new_rows, predictions
from tests.saved.pinned import agree, schema

FOLDER = Path(__file__).parent
FORMATS = range(1, FORMAT + 1)
RELEASED = FOLDER / "format-1" / "released"
# These come from searching a flat top, which finds only half the digits.
SEARCHED = ("mode", "hdr")
# Format 1 pooled a forest's sums, which lost rare events, and its files now pool the means.
CORRECTED = ("format-1/fits/forest_pooled", "format-1/released/forest_pooled")
NEW_IN_FORMAT_2 = {
    "bootstrap",
    "conformal_groups",
    "score_criterion",
    "seen_range",
    "partitioned_cadet",
    "partitioned_forest",
    "regression",
    "matrix_column",
    "regressor_coding",
    "regressors",
    "regression_criterion",
    "inputs",
    "kernel",
    "uncertainty",
    "ocde.last_check",
    "ocde.row_limits",
}


def read(path):
    return json.loads(path.read_text())


def files(version):
    return sorted(FOLDER.glob(f"format-{version}/*/*.condens"))


def named(path):
    return path.relative_to(FOLDER).with_suffix("").as_posix()


UNCHANGED = [path for each in FORMATS for path in files(each) if named(path) not in CORRECTED]


@pytest.mark.parametrize("path", UNCHANGED, ids=named)
@pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")
def test_a_file_predicts_what_it_did_when_it_was_written(path):
    expected = read(path.with_name("predictions.json"))[path.stem]
    found = predictions(load(path), new_rows())
    assert found.keys() == expected.keys()
    for type, values in expected.items():
        tolerance = 1e-5 if type in SEARCHED else 1e-8
        np.testing.assert_allclose(found[type], values, tolerance, tolerance / 100, err_msg=type)


@pytest.mark.parametrize("name", CORRECTED)
@pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")
def test_an_old_pooled_forest_has_the_mean_of_its_leaves_means(name):
    fit, new = load(FOLDER / f"{name}.condens"), new_rows()[2:6]
    pooled = fit._model
    mixture = replace(pooled, options=replace(pooled.options, combine="mixture"))
    expected = mixture.distribution(Frame.of(pooled.design, new)).mean()
    # A leaf of zeros alone has a pseudo-row in the mixture, and needs none when it is pooled.
    assert fit.predict(new, "mean").tolist() == pytest.approx(expected, rel=0.02, abs=0.1)


@pytest.mark.parametrize("name", read(RELEASED / "expected.json"))
def test_a_file_of_the_first_release_is_whole(name, tmp_path):
    fit, new = load(RELEASED / f"{name}.condens"), pd.read_csv(RELEASED / "new.csv")
    found = fit.predict(new, "log_density", at="observed").clip(lower=-1e300)
    tolerance = 1 if f"format-1/released/{name}" in CORRECTED else 0
    np.testing.assert_allclose(found, read(RELEASED / "expected.json")[name], 1e-8, tolerance)
    fit.save(tmp_path / name)
    again = load(tmp_path / name)
    assert repr(again) == repr(fit) and again.score(new) == fit.score(new)
    if fit.nobs <= 400:
        assert again.update(seed=1).nobs == fit.nobs


@pytest.mark.parametrize("model", ["cadet", "cadet_forest", "ocde"])
@pytest.mark.filterwarnings("ignore:.*never was in training")
def test_a_file_of_the_first_release_is_summarised(model):
    path = FOLDER / "format-1" / f"{model}.condens"
    fit, expected = load(path), read(path.with_suffix(".json"))
    for type, at in (("log_density", "observed"), ("quantile", None)):
        found = fit.predict(expected["newdata"], type, at=at)
        # The forest is pooled, and so among the `CORRECTED`.
        np.testing.assert_allclose(found, expected[type], 0.05 if model == "cadet_forest" else 1e-9)
    assert "Log loss" in str(fit.summary())


@pytest.mark.parametrize("version", FORMATS)
def test_every_class_of_a_format_has_a_file(version):
    found = {}
    for path in files(version):
        parts, written_as = archive.read(path)
        assert written_as == version
        found |= {each["class"]: sorted(each["fields"]) for each in json.loads(parts[CONTENT])}
    assert found == read(FOLDER / f"format-{version}" / "schema.json")["classes"]


def test_the_stored_classes_are_those_of_the_current_format():
    assert schema() == read(FOLDER / f"format-{FORMAT}" / "schema.json"), (
        "A stored class or a family has changed. docs/format.md says how to add a migration."
    )


def test_the_constants_that_prediction_reads_are_unchanged(tmp_path):
    command = [sys.executable, "-m", "tests.saved.make", "constants", tmp_path / "found.json"]
    subprocess.run(command, cwd=FOLDER.parents[1], check=True)
    found, pinned = read(tmp_path / "found.json"), read(FOLDER / "constants.json")
    changed = [
        name
        for name in sorted(found.keys() | pinned.keys())
        if name not in pinned or name not in found or not agree(found[name], pinned[name])
    ]
    assert not changed, "Old files may now predict otherwise. See tests/saved/make.py."


def test_a_constant_may_differ_by_rounding_and_no_more():
    table = [2001, 4, 0.16, 3e-14, 0.5, 2e-9, 0.5, -2e-6]
    assert agree([*table[:3], 3.1e-14, *table[4:]], table)
    assert not agree([*table[:3], 1e-8, *table[4:]], table)
    assert not agree([1e-200], [1e-300])
    assert not agree([0.5], [0.5, 0.5])


def test_migrations_run_in_order_from_the_file_s_own_format(monkeypatch):
    def add_inner(record):
        record.fields["inner"] = Record("inner", {})

    def mark(record):
        record.fields["marked"] = True

    monkeypatch.setattr(migrations, "MIGRATIONS", (add_inner, mark))
    first, second, third = (Record("outer", {}) for _ in range(3))
    for version, record in enumerate((first, second, third), 1):
        migrations.upgrade(record, version)
    assert first.fields["inner"].fields == {"marked": True}
    assert (second.fields, third.fields) == ({"marked": True}, {})


def test_the_first_format_reaches_every_class_through_its_migration():
    tags = set()
    for path in files(1):
        root = read_records(archive.read(path)[0])
        migrations.upgrade(root, 1)
        tags |= {record.tag for record in root.walk()}
    assert tags == STORED.keys() - NEW_IN_FORMAT_2


def test_a_default_never_stands_in_for_a_field_that_a_file_lacks(tmp_path):
    parts, _ = archive.read(files(FORMAT)[0])
    objects = json.loads(parts[CONTENT])
    del next(each for each in objects if each["class"] == "measure")["fields"]["origin"]
    archive.write(tmp_path / "fit", {**parts, CONTENT: json.dumps(objects).encode()})
    with pytest.raises(InputError, match="measure differs in the fields origin"):
        load(tmp_path / "fit")
