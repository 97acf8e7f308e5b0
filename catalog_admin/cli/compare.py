"""The `compare` command."""

from catalog_admin.cli.options import AddCommand


def register(add: AddCommand) -> None:
    pass
