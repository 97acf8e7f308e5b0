"""The `marks` and `set-mark` commands."""

from catalog_admin.cli.options import AddCommand


def register(add: AddCommand) -> None:
    pass
