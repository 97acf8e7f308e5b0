"""Batches that will finish late, and packages that keep getting slower."""

from collections.abc import Callable, Iterator

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.model import Finding

CHECKS: tuple[Callable[[Analysis], Iterator[Finding]], ...] = ()
