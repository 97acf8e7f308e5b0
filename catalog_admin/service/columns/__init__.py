"""The tables that the window and the commands share: a module for each, with its row and its columns."""
