"""A nightly batch before and after its expiry is changed."""

from dataclasses import replace
from datetime import timedelta

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.settings import EXPIRY, Setting, Settings
from catalog_admin.domain.demo.simulation import Simulation
from tests.histories import FIRST_DAY, hours

PACKAGES = [Package(id, "DW", name) for id, name in enumerate(["Nightly", "Customer", "Order", "Sales"], 1)]


def day(number, hour=0.0):
    return FIRST_DAY + timedelta(days=number, hours=hour)


class Site:
    """It has loaded for 20 nights, the last of which failed."""

    def __init__(self, expiry=0):
        self.simulation, self.expiry, self.updated = Simulation(PACKAGES, expiry), expiry, day(-100)
        self.nights(0, 19).run(19, fails=True)

    def run(self, number, hour=1.0, fails=False):
        simulation, time = self.simulation, day(number, hour)
        top = simulation.start(1, time)
        for id in (2, 3, 4):
            run = simulation.start(id, time, top)
            time += hours(0.3) if simulation.works(run) else timedelta(seconds=0.05)
            (simulation.fail if fails and id == 4 else simulation.finish)(run, time)
        (simulation.fail if fails else simulation.finish)(top, time)
        return self

    def nights(self, first, end):
        for number in range(first, end):
            self.run(number)
        return self

    def set_expiry(self, expiry, updated=None):
        self.simulation.expiry_hours = self.expiry = expiry
        self.updated = updated or self.updated
        return self

    def at(self, number, hour=9):
        settings = Settings((Setting("BimlFlex", EXPIRY, str(self.expiry), 1, self.updated),))
        catalog = self.simulation.catalog(day(number, hour))
        return replace(catalog, settings=settings, expiries=dict(catalog.expiries))
