"""Loads that moved too little, and high-water marks that have stopped."""

from collections.abc import Callable, Iterator

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.model import Finding

CHECKS: tuple[Callable[[Analysis], Iterator[Finding]], ...] = ()
