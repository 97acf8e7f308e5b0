"""Where a flag came from."""

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Status


def never_finished(flag: Execution) -> bool:
    """Whether the flag is on an aborted run or an unfinished retry, whose load was never done."""
    return flag.status == Status.ABORTED or flag.is_retrying


def flag_source(catalog: Catalog, flag: Execution) -> Execution:
    """Return the failed batch run that left the flag, or else the flagged row itself."""
    if never_finished(flag) or flag.is_open:
        return flag
    failed = [run for run in catalog.ancestors(flag) if run.status == Status.FAILED]
    return failed[-1] if failed else flag


def flag_source_words(catalog: Catalog, flag: Execution) -> str:
    source = flag_source(catalog, flag)
    if source != flag:
        return f"failed run {source.id} of {catalog.packages[source.package_id].name}"
    if flag.status == Status.ABORTED:
        return f"aborted run {flag.id}"
    if flag.is_retrying:
        return f"unfinished retry {flag.id}"
    return f"unfinished skip {flag.id}" if flag.is_open else f"run {flag.id}"
