"""Where the program's own files and the user's data are."""

import os
import sys
from pathlib import Path

import platformdirs

APP_NAME = "Catalog Admin"
HOME_VARIABLE = "CATALOG_ADMIN_HOME"


def bundled(*parts: str) -> Path:
    """A path under `resources/` or `docs/`, in a checkout, a wheel or a frozen build."""
    package = Path(__file__).parent
    packed = package / "_bundled"
    return (packed if packed.is_dir() else package.parent).joinpath(*parts)


def is_portable() -> bool:
    return bool(getattr(sys, "frozen", False)) and Path(sys.executable).with_name("portable.txt").exists()


def home() -> Path:
    """The folder for profiles, the journal, the demo and logs. It may not exist yet."""
    if chosen := os.environ.get(HOME_VARIABLE):
        return Path(chosen)
    if is_portable():
        return Path(sys.executable).with_name("data")
    return platformdirs.user_data_path(APP_NAME, appauthor=False)
