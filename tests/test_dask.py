import os
import signal
import time

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import condens
from condens import cadet, cadet_forest, compare, families
from condens.errors import InputError
from condens.models.cadet.partitioned import blocks
from condens.models.cadet.partitioned.passes import Passes

rng = np.random.default_rng(2)
X, G = rng.uniform(size=300), rng.choice(["a", "b", "c"], 300)
DATA = pd.DataFrame({"y": rng.normal(5 * X + 3 * (G == "b")), "x": X, "g": G, "row": range(300)})


@pytest.fixture(scope="module")
def client():
    layout = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def tree():
    return cadet("y ~ x + g", DATA)


@pytest.fixture
def parts():
    """Three partitions, of which the first is empty."""
    whole = dd.from_pandas(DATA, npartitions=3)
    return whole[whole.row >= 100]


@pytest.fixture
def growers(client):
    """Count the trees that each worker process grows."""

    def watch():
        from condens.trees import grower

        grow = grower.unwatched = getattr(grower, "unwatched", grower.grow)
        grower.grown = []
        grower.grow = lambda *a, **k: (grower.grown.append(os.getpid()), grow(*a, **k))[1]

    def report():
        from condens.trees import grower

        return grower.grown

    client.run(watch)
    return lambda: [pid for pids in client.run(report).values() for pid in pids]


def on(client):
    return joblib.parallel_config(backend="dask", client=client)


@pytest.mark.parametrize("model", ["cadet", "cadet_forest", "ocde"])
def test_predictions_on_a_cluster_equal_those_in_memory(client, parts, model):
    fit = getattr(condens, model)("y ~ x + g", DATA)
    lazy = fit.predict(parts, "quantile", at=[0.1, 0.9])
    assert isinstance(lazy, dd.DataFrame) and lazy.npartitions == 3
    expected = fit.predict(DATA[100:], "quantile", at=[0.1, 0.9])
    pd.testing.assert_frame_equal(lazy.compute(scheduler=client), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("type", "at"),
    [("density", None), ("cdf", "observed")]
    + [(type, None) for type in ("interval", "hdr", "mean", "mode", "parameters", "node")],
)
def test_every_type_that_is_a_table(tree, parts, type, at):
    result = tree.predict(parts, type, at=at).compute(scheduler="sync")
    assert result.equals(tree.predict(DATA[100:], type, at=at))


@pytest.mark.parametrize("dtype", [float, object])
def test_a_conformalized_fit_is_sent_the_weights_of_new_rows(dtype):
    data = DATA.assign(w=np.random.default_rng(0).uniform(0.2, 3, 300))
    fit = cadet("y ~ x + g", data[:150], weights="w").conformalize(data[150:250])
    new = data[250:].astype({"w": dtype})
    expected = fit.predict(new, "interval")
    assert not expected.equals(fit.predict(new.drop(columns="w"), "interval"))
    lazy = fit.predict(dd.from_pandas(new, npartitions=2), "interval")
    assert lazy.compute(scheduler="sync").equals(expected)


def test_nothing_is_read_until_asked_but_mistakes_show_at_once(tree, parts):
    def unreadable(partition):
        raise OSError("read")

    broken = parts.map_partitions(unreadable, meta=parts.dtypes.to_dict())
    lazy = tree.predict(broken, "mean")
    with pytest.raises(OSError, match="read"):
        lazy.compute(scheduler="sync")
    with pytest.raises(InputError, match='column "g"'):
        tree.predict(broken[["x"]], "mean")
    with pytest.raises(InputError, match="no table"):
        tree.predict(broken, "distribution")


def test_a_forest_is_grown_on_the_workers_and_is_the_same(client, growers):
    options = {"family": families.Gaussian(), "n_trees": 40, "min_leaf": 10}
    with on(client):
        remote = cadet_forest("y ~ x + g", DATA, **options)
    assert len(growers()) == 40 and os.getpid() not in growers()
    local = cadet_forest("y ~ x + g", DATA, n_jobs=1, **options)
    for held_out in (False, True):
        first, second = (
            fit.predict(type="quantile", out_of_sample=held_out) for fit in (remote, local)
        )
        assert first.equals(second)


def test_cross_validation_and_compare_run_on_the_workers(client, growers, tree):
    with on(client):
        remote = cadet("y ~ x + g", DATA)
    assert len(growers()) == 10
    assert remote.cp_table().equals(tree.cp_table())

    other = cadet("y ~ x", DATA, prune="bic")
    with on(client):
        table = compare(tree, other, folds=3)
    assert len(growers()) >= 10 + 2 * 3
    assert str(table) == str(compare(tree, other, folds=3))


@pytest.fixture
def before_pass(client, monkeypatch):
    """Fit on the cluster, in several blocks, with an action before the pass that has a label."""
    monkeypatch.setattr(blocks, "CODES_IN_A_BLOCK", 100)
    run, actions = Passes.run, {}

    def watched(self, label, tasks):
        actions.pop(label, lambda: None)()
        return run(self, label, tasks)

    monkeypatch.setattr(Passes, "run", watched)
    with dask.config.set(scheduler=client), client.as_current():
        yield actions


def test_ctrl_c_frees_the_workers_though_its_traceback_is_kept(client, before_pass):
    def interrupt():
        assert any(client.has_what().values())
        raise KeyboardInterrupt

    before_pass["depth 2"] = interrupt
    with pytest.raises(KeyboardInterrupt) as kept:
        cadet("y ~ x + g", dd.from_pandas(DATA, npartitions=6), max_depth=3)
    for _ in range(200):
        if not any(client.has_what().values()):
            break
        time.sleep(0.05)
    assert kept.tb and not any(client.has_what().values())


def test_a_lost_worker_changes_nothing(client, before_pass, capsys):
    def kill_one_with_blocks():
        held = client.has_what()
        os.kill(client.run(os.getpid)[max(held, key=lambda at: len(held[at]))], signal.SIGKILL)

    data, options = DATA.round({"x": 2}), {"max_depth": 3, "prune": None, "folds": 2}
    before_pass["depth 2"] = kill_one_with_blocks
    fit = cadet("y ~ x + g", dd.from_pandas(data, npartitions=6), progress=True, **options)
    assert not before_pass and "over the table" in capsys.readouterr().err
    pd.testing.assert_frame_equal(fit.leaves(), cadet("y ~ x + g", data, **options).leaves())
