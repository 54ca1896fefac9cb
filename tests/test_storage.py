import copy
import dataclasses
import datetime
import io
import json
import os
import pickle
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import condens
from condens import cadet, cadet_forest, families, load
from condens.errors import InputError
from condens.families.registry import REGISTRY
from condens.metrics.conformal import Conformal
from condens.storage import archive
from condens.storage.decode import decode
from condens.storage.encode import encode
from condens.storage.migrations import FORMAT
from condens.storage.records import CONTENT

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def table(n=150, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.uniform(size=n), rng.choice(["a", "b", "c"], n)
    return pd.DataFrame(
        {
            "y": rng.gamma(3, 1 + 4 * x + 3 * (g == "b")),
            "n": rng.poisson(1 + 5 * x),
            "x": x,
            "g": g,
            "e": rng.uniform(1, 2, n),
            "w": rng.integers(0, 3, n),
            "private": "not for the file",
        },
        index=[f"row {i}" for i in range(n)],
    )


DATA, NEW = table(), table(40, seed=1)
FITS = {
    "tree": lambda: cadet("y ~ poly(x, 2) + bs(e, df=4) + g", DATA, ["gamma", "lognormal"]),
    "counts": lambda: cadet("n ~ x + offset(log(e))", DATA, "negative_binomial", weights="w"),
    "factor": lambda: cadet("g ~ scale(y)", DATA, "categorical", folds=DATA.n % 3),
    "vector": lambda: cadet("cbind(y, e) ~ x", DATA, "gamma", min_leaf=np.int64(30)),
    "conformal": lambda: cadet("log(y) ~ x", DATA, families.Gaussian(sd=1)).conformalize(NEW),
    "forest": lambda: cadet_forest("y ~ x + g", DATA, "gamma", n_trees=5, combine="mixture"),
    "ocde": lambda: condens.ocde("y ~ x + g", DATA),
    "ocde on a tree": lambda: condens.ocde("y ~ x", DATA, instrument=cadet("y ~ x", DATA)),
    "ocde on scipy": lambda: condens.ocde("y ~ x", DATA, instrument=stats.gamma(2, scale=6)),
    "published": lambda: condens.ocde("y ~ x", DATA, method="published", smooth=True),
}


@pytest.fixture(scope="module")
def fits():
    return {name: make() for name, make in FITS.items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.condens"


@pytest.fixture
def saved(path):
    cadet("y ~ log(x)", DATA, prune=None).save(path)
    return path


def densities(fit):
    return fit.predict(NEW, "log_density", at="observed").tolist()


def unzip(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rezip(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, part in parts.items():
            file.writestr(name, part)


def forge(path, old, new):
    """Edit the content, and write a checksum that matches."""
    parts, _ = archive.read(path)
    assert old.encode() in parts[CONTENT]
    archive.write(path, {**parts, CONTENT: parts[CONTENT].replace(old.encode(), new.encode())})


@pytest.mark.parametrize("name", FITS)
def test_every_kind_of_copy_is_the_same_fit(fits, name, path):
    fit = fits[name]
    fit.save(path)
    loaded = load(path)
    for other in (loaded, pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert type(other) is type(fit) and repr(other) == repr(fit)
        assert densities(other) == densities(fit)
    pd.testing.assert_series_equal(loaded.score(per_row=True), fit.score(per_row=True))
    assert not any(b"not for the file" in part for part in unzip(path).values())
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", FITS)
def test_without_data(fits, name, path):
    fit = fits[name]
    fit.save(path, data=False)
    loaded = load(path)
    assert densities(loaded) == densities(fit) and repr(loaded) == repr(fit)
    content = b"".join(unzip(path).values())
    assert b"row 7" not in content
    for column in ("x", "y"):
        assert DATA[column].to_numpy()[:3].tobytes() not in content
    with pytest.raises(InputError, match="data=False"):
        loaded.predict()
    assert len(fit.predict(type="density")) == fit.nobs


def test_a_new_process_predicts_the_same(fits, tmp_path):
    for name, fit in fits.items():
        fit.save(tmp_path / name)
    script = (
        "import json, sys, condens; new, names = json.load(sys.stdin); print(json.dumps("
        "[condens.load(f).predict(new, 'log_density', at='observed').tolist() for f in names]))"
    )
    request = json.dumps([NEW.to_dict("list"), [str(tmp_path / name) for name in fits]])
    output = subprocess.check_output([sys.executable, "-c", script], input=request, text=True)
    assert json.loads(output) == [densities(fit) for fit in fits.values()]


def test_importing_condens_defines_every_class_that_a_file_can_name():
    script = "import condens.state; print(*condens.state.STORED)"
    defined = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    sources = "".join(
        file.read_text("utf-8") for file in Path(condens.__file__).parent.rglob("*.py")
    )
    assert sorted(defined) == sorted(re.findall(r'^@stored\("(.+)"\)', sources, re.MULTILINE))


def test_a_loaded_fit_keeps_its_verbs(fits, path):
    fits["conformal"].save(path)
    fit, loaded = fits["conformal"], load(path)
    assert str(loaded.summary()) == str(fit.summary())
    assert loaded.predict(NEW, "interval").equals(fit.predict(NEW, "interval"))
    assert repr(loaded.update(". ~ sqrt(x)")) == repr(fit.update(". ~ sqrt(x)"))


def test_own_functions_are_asked_for_and_checked(path):
    def bend(v):
        return (v - 0.5) ** 2

    fit = cadet("y ~ bend(x)", DATA, prune=None)
    fit.save(path)
    with pytest.raises(InputError, match=r'functions=\{"bend": bend\}'):
        load(path)
    with pytest.raises(InputError, match="do not give the values"):
        load(path, functions={"bend": np.sqrt})
    assert densities(load(path, functions={"bend": bend})) == densities(fit)


def test_own_family_must_be_registered(path, monkeypatch):
    class Mine(families.Gaussian):
        name, aliases = "mine", ()

    fit = cadet("y ~ x", DATA, Mine(), prune=None)
    fit.save(path)
    with pytest.raises(InputError, match='"mine", which is not registered'):
        load(path)
    monkeypatch.setitem(REGISTRY, "mine", Mine)
    assert densities(load(path)) == densities(fit)


def test_a_custom_classifier_is_sent_to_pickle(saved):
    from sklearn.naive_bayes import GaussianNB

    fit = condens.ocde("y ~ x", DATA, method="published", classifier=GaussianNB())
    before = saved.read_bytes()
    with pytest.raises(InputError, match=r"(?s)classifier= is a GaussianNB.*pickle"):
        fit.save(saved)
    assert saved.read_bytes() == before
    assert densities(pickle.loads(pickle.dumps(fit))) == densities(fit)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*fit\.condens"):
        cadet("y ~ 1", DATA).save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_damage_anywhere_is_refused_or_harmless(saved):
    whole, expected = saved.read_bytes(), densities(load(saved))
    for size in (0, 10, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:size])
        with pytest.raises(InputError, match="truncated"):
            load(saved)
    for position in range(0, len(whole), 61):
        saved.write_bytes(whole[:position] + bytes([whole[position] ^ 9]) + whole[position + 1 :])
        try:
            loaded = load(saved)
        except InputError:
            continue
        assert densities(loaded) == expected


def test_edited_and_newer_files_are_refused(saved):
    parts = unzip(saved)
    rezip(saved, {**parts, CONTENT: parts[CONTENT].replace(b"log(x)", b"exp(x)")})
    with pytest.raises(InputError, match="changed after it was saved"):
        load(saved)
    rezip(saved, {**parts, archive.HEADER: json.dumps({"format": 99, "written_by": "9.0"})})
    with pytest.raises(InputError, match=r"(?s)format 99, from condens 9\.0.*Upgrade"):
        load(saved)


@pytest.mark.parametrize(
    "call",
    ["open('{}', 'w')", "np.save('{}', x)", "x.to_csv('{}')", "__import__('os').mkdir('{}')"],
)
def test_a_forged_formula_is_refused_and_never_run(saved, call):
    trace = saved.with_name("trace.npy")
    forge(saved, "log(x)", call.format(trace.as_posix()))
    with pytest.raises(InputError, match=r"was edited|cannot be read"):
        load(saved)
    assert not trace.exists()


def test_forged_classes_and_pickled_arrays_are_refused(saved):
    parts, _ = archive.read(saved)
    forge(saved, '"class": "measure"', '"class": "os.system"')
    with pytest.raises(InputError, match="unknown to this release"):
        load(saved)
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    archive.write(saved, {**parts, "data/0.npy": pickled.getvalue()})
    with pytest.raises(InputError, match="allow_pickle"):
        load(saved)


def test_the_unpacked_size_is_limited(saved, monkeypatch):
    rezip(saved, {**unzip(saved), "data/padding.bin": bytes(10**6)})
    monkeypatch.setattr(archive, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        load(saved)


def round_trip(value):
    field = dataclasses.fields(Conformal)[0].name
    holder = Conformal(*[value] * len(dataclasses.fields(Conformal)))
    return getattr(decode(encode(holder), FORMAT, {}), field)


DAYS = pd.DatetimeIndex(["2020-03-28", "2020-03-30", "2020-04-05"], name="day")
COLUMNS = [
    pd.Series(["a", np.nan, "é"]).astype(dtype) for dtype in (object, "str", "string", "category")
] + [
    pd.Series([2**60 + 1, None, 3], dtype="Int64"),
    pd.Series([True, None, False], dtype="boolean"),
    pd.Series(pd.Categorical([3, 1, 3], [3, 2, 1], ordered=True)),
    pd.Series([1, "a", np.nan]),
    *map(pd.Series, [DAYS, DAYS.tz_localize("Europe/Oslo"), DAYS - DAYS[0]]),
]
INDEXES = [
    pd.RangeIndex(9, 0, -3),
    pd.Index([5, 5, 1]),
    DAYS.to_period("M"),
    pd.MultiIndex.from_arrays([["a", "b", "a"], DAYS], names=["site", None]),
]


@pytest.mark.parametrize("index", INDEXES)
def test_tables_keep_their_types(index):
    given = pd.DataFrame({str(j): column for j, column in enumerate(COLUMNS)}).set_axis(index)
    pd.testing.assert_frame_equal(round_trip(given), given, check_column_type=False)


def test_rare_types_are_kept_as_the_model_reads_them():
    given = pd.DataFrame({"d": [datetime.date(2020, 1, 2)], "c": pd.cut([1], [0, 2])})
    assert round_trip(given).iloc[0].tolist() == [pd.Timestamp("2020-01-02"), "(0, 2]"]


ATOMS = st.none() | st.booleans() | st.integers() | st.text()
VALUES = st.recursive(
    ATOMS
    | st.floats()
    | st.floats(width=32).map(np.float32)
    | st.binary()
    | arrays(st.sampled_from(["f8", "i4", "u1", "?"]), st.sampled_from([(), (0, 2), (2, 3)])),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(ATOMS, inner),
    max_leaves=8,
)


@quick
@given(VALUES)
def test_any_value_comes_back_exactly(value):
    with np.printoptions(floatmode="unique"):
        assert repr(round_trip(value)) == repr(value)


@settings(quick, max_examples=15)
@given(
    st.text(min_size=1, max_size=5).filter(lambda name: name != "y"),
    st.lists(st.floats(-1e12, 1e12) | st.none(), min_size=12, max_size=12),
)
@pytest.mark.filterwarnings("ignore:.*looks like a code")
def test_any_tree_comes_back_exactly(name, values):
    data = pd.DataFrame({name: np.array(values, float), "y": DATA.y.to_numpy()[:12]})
    fit = cadet("y ~ .", data, min_leaf=3, prune=None)
    loaded = decode(encode(fit), FORMAT, {})
    assert repr(loaded) == repr(fit)
    assert loaded.predict(data, "quantile").equals(fit.predict(data, "quantile"))


def test_a_subclass_is_not_saved_as_the_built_in_family(tmp_path):
    class Mine(families.Gamma):
        pass

    with pytest.raises(InputError, match="name of its own"):
        cadet("y ~ 1", {"y": [1.0, 2.0, 4.0]}, Mine()).save(tmp_path / "fit.condens")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
def test_saving_again_keeps_the_permissions(fits, path, mode):
    link = path.with_name("link")
    link.symlink_to(path)
    fits["vector"].save(path)
    path.chmod(mode)
    for name in (path, link):
        fits["vector"].save(name, data=False)
        assert path.stat().st_mode & 0o777 == mode
    assert link.is_symlink() and set(path.parent.iterdir()) == {path, link}
