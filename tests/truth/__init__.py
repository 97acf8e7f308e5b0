"""Generated estates that know their own truth.

`invent` makes a `story` from a seed, `play` acts it out against `procedures`, which behave as a BimlCatalog's
do, and `estate` says what really happened. None of them imports the product. `convert` hands the rows
over, and `sweep` compares the product's answers with the truth. `cycles` is a second sweep on the same
simulator, about what each cycle owed.
"""
