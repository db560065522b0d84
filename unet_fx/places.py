"""Where the product's own data and code lie."""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent


def data_folder(name: str) -> Path:
    """A wheel has it inside the package, and a checkout beside it."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def import_path() -> str:
    """The PYTHONPATH under which a child process finds this very package, and all else as we do."""
    folders = list(map(os.path.abspath, filter(None, sys.path)))
    own = str(_PACKAGE.parent)  # Put first when it is site-packages, it would shadow the standard library.
    return os.pathsep.join(folders if own in folders else [own, *folders])
