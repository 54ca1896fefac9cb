"""Write a small saved file of each model, with its predictions, for later releases to open.

Run it when a release changes the format: it adds a folder for the new format. Files of a format
that has been released must never be written again.
"""

import json
from pathlib import Path

import numpy as np

from condens import cadet, cadet_forest, ocde
from condens.storage.archive import FORMAT

NEW = {"x": [0.1, 0.6, None], "g": ["a", "b", "c"], "y": [4.0, 15.0, 9.0]}


def main():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(size=120).round(2), rng.choice(["a", "b", "c"], 120)
    data = {"x": x, "g": g, "y": rng.gamma(4, 1 + 3 * (x > 0.5) + (g == "b")).round(3)}
    fits = {
        "cadet": cadet("y ~ scale(x) + g", data, ["gamma", "lognormal"]),
        "cadet_forest": cadet_forest("y ~ x + g", data, "gamma", n_trees=3),
        "ocde": ocde("y ~ x + g", data),
    }
    folder = Path(__file__).with_name(f"format-{FORMAT}")
    folder.mkdir(exist_ok=True)
    for name, fit in fits.items():
        fit.save(folder / f"{name}.condens")
        expected = {
            "newdata": NEW,
            "log_density": fit.predict(NEW, "log_density", at="observed").tolist(),
            "quantile": fit.predict(NEW, "quantile").to_numpy().tolist(),
        }
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
