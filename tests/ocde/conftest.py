import pytest

from tests.ocde.problems import table


@pytest.fixture(scope="package")
def train():
    return table(800)


@pytest.fixture(scope="package")
def few():
    return table(150, seed=2)


@pytest.fixture(scope="package")
def test():
    return table(3000, seed=1)
