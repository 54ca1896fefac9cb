"""Record what later releases must go on reading: ``python -m tests.saved.make format|constants``.

``format`` writes the folder of a new format: a file of each fit, what it predicts, and the schema.
It never writes into a folder that exists, since a released format's files must stay as they are.

``constants`` records the constants that prediction reads. Run it after moving or renaming one, or
changing one that sets only numerical accuracy. Any other must be stored in the fit instead, with a
migration that gives old files the old value.
"""

import json
import sys
import warnings
from pathlib import Path

from condens import load
from tests.saved.fits import fits, new_rows, predictions

FOLDER = Path(__file__).parent


def write_json(path, table):
    """One entry a line, so that a change is easy to see."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_fits(folder):
    folder.mkdir(parents=True)
    for name, fit in fits().items():
        fit.save(folder / f"{name}.condens")
    write_predictions(folder)


def write_predictions(folder):
    paths = sorted(folder.glob("*.condens"))
    expected = {path.stem: predictions(load(path), new_rows()) for path in paths}
    write_json(folder / "predictions.json", expected)


def write_format():
    from condens.storage.migrations import FORMAT
    from tests.saved.pinned import schema

    folder = FOLDER / f"format-{FORMAT}"
    folder.mkdir()
    write_fits(folder / "fits")
    (folder / "schema.json").write_text(json.dumps(schema(), indent=1) + "\n")


def write_constants(path=FOLDER / "constants.json"):
    from tests.saved.pinned import constants

    # Each fit once, from the first format that has it.
    files = sorted(FOLDER.glob("format-*/*/*.condens"), reverse=True)
    first = {(file.parent.name, file.name): file for file in files}
    write_json(Path(path), constants(sorted(first.values())))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"format": write_format, "constants": write_constants}[sys.argv[1]](*sys.argv[2:])
