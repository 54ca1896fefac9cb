"""The reference data and the referee, which live in `shared/` beside the checkout."""

import importlib.util
import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


def locate(part):
    """Return a path under `shared/`, or end the benchmark, without failing, if it is absent."""
    path = SHARED / part
    if not path.exists():
        print(f"Skipped: this benchmark reads {path}, which is absent.")
        sys.exit(0)
    return path


def referee(name="referee"):
    """Import a module that fixes the split and the scores: "referee" or "survival"."""
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, locate(f"referee/{name}.py"))
        # Its dataclass looks the module up by name while it is being run.
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def data_files(folder, names=()):
    """Map each set's name to its file in `shared/data/<folder>`: all of them, or those named."""
    paths = sorted(locate(f"data/{folder}").glob("*.csv.gz"))
    files = {path.name.split(".")[0]: path for path in paths}
    if unknown := set(names) - set(files):
        sys.exit(f"No set is named {', '.join(sorted(unknown))}. Choose from {', '.join(files)}.")
    return {name: files[name] for name in names or files}


def tasks(names=()):
    """The referee's split of each of the 13 sets of the OCDE paper, or of those named."""
    return [referee().Task.load(path) for path in data_files("ocde", names).values()]


def peers(name="peers"):
    """The recorded scores of other packages: a row for each set and peer."""
    import pandas as pd

    return pd.read_csv(locate(f"referee/{name}.csv"))
