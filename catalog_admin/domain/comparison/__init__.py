"""An earlier state of a catalog against a later one."""
