"""Ctrl-C ends a fit that would otherwise run for hours."""

import signal
import subprocess
import sys

import pytest

SCRIPT = """
import signal, numpy as np, pandas as pd, condens
signal.signal(signal.SIGINT, signal.default_int_handler)
data = pd.DataFrame(np.random.default_rng(0).random((20_000, 10))).add_prefix("x")
condens.cadet_forest("x0 ~ .", data, n_trees=10**4, n_jobs={n_jobs}, progress=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a child process cannot be sent SIGINT")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_forest_stops(n_jobs):
    command = [sys.executable, "-c", SCRIPT.format(n_jobs=n_jobs)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            # The progress bar is drawn a second time once trees are being grown.
            assert "Trees" in "".join(process.stderr.readline() for _ in range(3))
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()
