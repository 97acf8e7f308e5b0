"""Which packages are still in use, and which are retired."""

from collections.abc import Sequence

from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.retirement import Retirement


class Usage:
    def __init__(self, retirement: Retirement, statuses: Sequence[PackageStatus]) -> None:
        retired = grouped((s for s in statuses if s.latest), lambda s: retirement.is_retired(s.package.id))
        self.retired, self.in_use = retired.get(True, []), retired.get(False, [])
        # In use, and switched off neither themselves nor by their batch.
        self.working = [s for s in self.in_use if s.package.enabled and (s.batch is None or s.batch.enabled)]
