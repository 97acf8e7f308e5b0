"""Estates that are a product of a way of scheduling, some harmless events and at most one harm.

`compose` makes a `script` from a seed, out of `ways`, `harmless` and `harms`. `facts` says what had truly
loaded at a given time. `marking` holds the product to that, and `following` acts out its rerun plan. Only
`product` imports the product. Every margin here comes from the story, and none from the product's rules.
"""
