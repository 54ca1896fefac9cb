import json
from pathlib import Path

import numpy as np
import pytest

from condens import load
from condens.storage.archive import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("model", ["cadet", "cadet_forest", "ocde"])
def test_files_of_every_format_still_predict_the_same(version, model):
    path = Path(__file__).with_name(f"format-{version}") / f"{model}.condens"
    fit, expected = load(path), json.loads(path.with_suffix(".json").read_text())
    for type, at in (("log_density", "observed"), ("quantile", None)):
        found = fit.predict(expected["newdata"], type, at=at)
        np.testing.assert_allclose(found, expected[type], rtol=1e-9)
    assert "Log loss" in str(fit.summary())
