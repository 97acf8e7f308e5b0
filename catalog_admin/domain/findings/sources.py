"""Files that hold too little of the catalog for an OK to be trusted."""

from collections.abc import Callable, Iterator

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.model import Finding

CHECKS: tuple[Callable[[Analysis], Iterator[Finding]], ...] = ()
