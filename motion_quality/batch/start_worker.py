"""The script that a worker runs, in Python or in Blender.

It stands in for the package, so the worker loads this very copy, wherever and under whichever name it is installed.
"""

import gc
from importlib import import_module
from pathlib import Path

YOUNG_OBJECTS = 20_000  # between collections; at Python's 700, a parsed glTF is searched for cycles again and again

if __name__ == "__main__":
    gc.set_threshold(YOUNG_OBJECTS)
    __path__ = [str(Path(__file__).parents[1])]
    __version__ = import_module(".__init__", __name__).__version__
    import_module(".batch.serving", __name__).serve()
