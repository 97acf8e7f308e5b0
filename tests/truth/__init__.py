"""Generated estates that know their own truth.

`invent` makes a `story` from a seed, `play` acts it out against `ledger`, which behaves as a BimlCatalog
does, and `estate` says what really happened. None of them imports the product. `convert` hands the rows
over, and `sweep` compares the product's answers with the truth.
"""
