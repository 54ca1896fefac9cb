from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout, which a user's clone does not have."""
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared are absent")
    return SHARED
