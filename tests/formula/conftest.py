import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def d():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "y": rng.gamma(2, size=60),
            "x": rng.normal(size=60),
            "k": rng.integers(1, 12, 60),
            "g": rng.choice(["b", "a", "c"], 60),
        }
    )
