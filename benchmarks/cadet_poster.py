"""The poster's experiments, one tree each: python benchmarks/cadet_poster.py [set ...]."""

import sys
import warnings

import numpy as np
import pandas as pd
import reference
from rfcde import RFCDE
from scipy import special, stats

from condens import cadet
from condens.errors import CondensWarning

SPLITS = 5
NODE_SIZES = (5, 20, 80)
BANDWIDTHS = np.geomspace(0.02, 1.5, 16)  # in standard deviations of each response
SHARES = ["out", "single", "double", "triple", "home_run"]


def splits(n):
    for seed in range(SPLITS):
        yield np.split(np.random.default_rng(seed).permutation(n), [round(0.85 * n)])


def jittered(data):
    """The table and its responses: the three numeric columns with the most distinct values."""
    responses = list(data.select_dtypes("number").nunique().nlargest(3).index)
    data = data.dropna(subset=responses).reset_index(drop=True)
    rng = np.random.default_rng(0)
    for name in responses:
        resolution = np.diff(np.unique(data[name])).min()
        data[name] = data[name] + resolution * rng.uniform(-0.5, 0.5, len(data))
    return data, responses


def tree_result(data, responses, family, train, test):
    """Mean log-likelihood, and size: the nodes, and each leaf's parameters and choice of family."""
    fit = cadet(f"cbind({', '.join(responses)}) ~ .", data.iloc[train], family)
    model = fit._model.subtree
    offered, chosen = model.leaves.families, model.leaves.chosen[model.tree.is_leaf]
    size = len(model.tree) + sum(len(offered[k].parameters) + (len(offered) > 1) for k in chosen)
    return fit.predict(data.iloc[test], "log_density", at="observed").mean(), size


def rfcde_scores(x, y, train, test, node_size):
    """The test rows' mean log density at each bandwidth, and the tree."""
    tree = RFCDE(n_trees=1, mtry=x.shape[1], node_size=node_size, n_basis=5)
    tree.train(x[train], y[train])
    widths, logs = BANDWIDTHS[:, None, None] * y[train].std(0), []
    # RFCDE's weights and Gaussian kernel, summed on the log scale so that nothing underflows to 0.
    for row in test:
        weights = tree.weights(x[row])
        kernels = stats.norm.logpdf(y[row], y[train][weights > 0], widths).sum(-1)
        logs.append(special.logsumexp(kernels, 1, b=weights[weights > 0] / weights.sum()))
    return np.mean(logs, 0), tree


def rfcde_result(data, responses, columns, train, test):
    x = data.drop(columns=responses)
    x = pd.get_dummies(
        x.apply(lambda c: c.astype("int64") if c.dtype.kind == "M" else c), dtype=float
    )
    x = np.ascontiguousarray(x.fillna(x.iloc[train].median()).fillna(0), float)
    y = data[columns].to_numpy(float)
    inner = np.split(train, [round(0.8 * len(train))])
    validated = np.array([rfcde_scores(x, y, *inner, size)[0] for size in NODE_SIZES])
    size, bandwidth = np.unravel_index(validated.argmax(), validated.shape)
    scores, tree = rfcde_scores(x, y, train, test, NODE_SIZES[size])
    leaves = len({int(np.argmax(tree.weights(x[row]) > 0)) for row in train})
    return scores[bandwidth], y[train].size + 2 * leaves - 1


def results(data, responses, families, columns):
    """Each method's means over the splits. RFCDE models `columns`."""
    found = []
    for train, test in splits(len(data)):
        trees = [tree_result(data, responses, f, train, test) for f in families.values()]
        found.append([*trees, rfcde_result(data, responses, columns, train, test)])
    index = pd.MultiIndex.from_product([[*families, "RFCDE"], ["MLL", "size"]])
    return pd.Series(np.mean(found, 0).ravel(), index)


def uci(names):
    rows = {}
    for name, path in reference.data_files("cadet", names).items():
        data = pd.read_csv(path)
        if "Date" in data:
            data["Date"] = pd.to_datetime(data["Date"])
        data, responses = jittered(data.drop(columns=identifiers(data)))
        rows[name] = results(
            data, responses, {"Gaussian": "gaussian", "Multi-F": "auto"}, responses
        )
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    likelihood, size = (table.xs(key, axis=1, level=1) for key in ("MLL", "size"))
    for peer in ("Gaussian", "RFCDE"):
        margin = likelihood["Multi-F"] - likelihood[peer]
        print(f"Multi-F beats {peer} on {(margin > 1e-9).sum()} of {len(table)} sets.")
    print(f"Multi-F stores {size['Multi-F'].sum() / size['RFCDE'].sum():.3f} of RFCDE's numbers.")


def identifiers(data):
    return [name for name in data.select_dtypes("str") if data[name].is_unique]


def baseball():
    data = pd.read_csv(reference.locate("data/cadet/baseball.csv.gz"))
    # No density on the simplex reaches a share of 0. Half a hit is added to every outcome, which
    # is the posterior mean of the player's rates under Jeffreys' prior.
    counts = data[SHARES].mul(data["at_bats"], axis=0).round() + 0.5
    data[SHARES] = counts.div(counts.sum(axis=1), axis=0)
    data = data.drop(columns=["at_bats", *identifiers(data)])
    families = {
        "Gaussian": "multivariate_gaussian",
        "Dirichlet": "dirichlet",
        "Logistic normal": "logistic_normal",
        "Multi-F": "auto",
    }
    print("\nBaseball, on the simplex")
    print(results(data, SHARES, families, SHARES[:-1]).unstack(sort=False).round(3).to_string())


if __name__ == "__main__":
    # A random split leaves some rare levels out of training.
    warnings.simplefilter("ignore", CondensWarning)
    uci(sys.argv[1:])
    if not sys.argv[1:] or "baseball" in sys.argv:
        baseball()
