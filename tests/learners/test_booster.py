"""CatBoost's private serialisation, against its public one."""

import numpy as np
import pytest
from catboost import CatBoost

from condens.learners.booster import Booster, as_pool, boost, model_bytes
from condens.learners.work import Work


@pytest.mark.parametrize(("loss", "values"), [("RMSE", 20), ("Logloss", 2), ("MultiClass", 3)])
def test_the_bytes_predict_as_a_saved_model_does(loss, values, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(300, 3))
    y = (values * x[:, 0]).astype(int)
    train, validation = as_pool(x[:200], y[:200]), as_pool(x[200:], y[200:])
    model = boost(train, validation, Work(seed=0), 0, {"loss_function": loss, "iterations": 20})
    path = str(tmp_path / "model.cbm")
    model.save_model(path)

    new = rng.uniform(size=(50, 3))
    expected = CatBoost().load_model(path).predict(new, prediction_type="RawFormulaVal")
    assert np.ptp(expected, axis=0).all()
    blob = model_bytes(model)
    assert isinstance(blob, bytes)
    np.testing.assert_array_equal(Booster((blob,)).predict(new), expected)
    np.testing.assert_array_equal(Booster.of([model]).predict(new), expected)
