"""Made-up estates for the findings, played through the start rule. Times are hours after `MIDNIGHT`."""

from dataclasses import replace
from random import Random

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.settings import Setting, Settings
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.preferences import Preferences, Thresholds
from tests.support import at

NIGHTLY, OTHER = 10, 20
BATCHES = {NIGHTLY: ("Nightly", "Customer", "Product", "Order"), OTHER: ("Other", "Ledger", "Budget", "Tax")}
CUSTOMER, PRODUCT, ORDER = 11, 12, 13


def night(day, hour=1):
    return day * 24 + hour


class Estate:
    """Two batches of three packages, which run one after another for about 10 minutes each."""

    def __init__(self, expiry_hours=0, adf=False):
        packages = [
            Package(batch + number, "DW", name, adf)
            for batch, names in BATCHES.items()
            for number, name in enumerate(names)
        ]
        self.simulation = Simulation(packages, expiry_hours)
        self.random = Random(7)

    def run(self, hour, batch=NIGHTLY, fail=None, kill=None, without=(), minutes=10, slow=None):
        """`slow` gives some packages minutes of their own."""
        play, time = self.simulation, at(hour, self.random.uniform(0, 60))
        top = play.start(batch, time)
        for package in range(batch + 1, batch + 4) if play.works(top) else ():
            if package in without:
                continue
            child = play.start(package, time, top)
            seconds = 60 * (slow or {}).get(package, minutes) * self.random.uniform(0.8, 1.25)
            time += at(0, seconds if play.works(child) else 1) - at()
            if package == kill:
                return self
            if package == fail:
                play.fail(child, time)
                play.fail(top, time)
                return self
            play.finish(child, time)
        play.finish(top, time)
        return self

    def nights(self, days, **how):
        for day in range(days) if isinstance(days, int) else days:
            self.run(night(day), **how)
        return self

    def catalog(self, hour, **settings):
        """A setting of None is removed."""
        catalog = self.simulation.catalog(at(hour))
        values = {setting.key: setting.value for setting in catalog.settings.rows} | settings
        rows = (Setting("BimlFlex", k, v, id) for id, (k, v) in enumerate(values.items(), 1) if v is not None)
        return replace(catalog, settings=Settings(tuple(rows)))

    def findings(self, hour, **thresholds):
        return findings_of(self.catalog(hour), **thresholds)


def findings_of(catalog, **thresholds):
    return triage(Analysis(catalog, Preferences(thresholds=Thresholds(**thresholds)))).findings


def kinds(findings):
    return [f"{finding.severity} {finding.kind}" for finding in findings]
