"""The rule that nothing is saved over a file that an open catalog was read from."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from catalog_admin.errors import AdminError

# The files of every open source. It is shared, so that no way of saving has to know which catalog is open.
open_files: dict[int, tuple[Path, ...]] = {}


def refuse_to_overwrite(path: Path, files: Iterable[Path]) -> None:
    """Raise if `path` is one of `files`, even through a link or in another letter case."""
    for file in files:
        with suppress(OSError):  # One of the two does not exist.
            if path.samefile(file):
                raise AdminError(
                    f'"{path}" is what this catalog was read from, or lies among its own files.',
                    "Save under another name.",
                )


def refuse_to_overwrite_open_files(path: Path) -> None:
    for files in open_files.copy().values():
        refuse_to_overwrite(path, files)
