"""The demo's batches and packages, and what waits for what."""

from dataclasses import dataclass, field
from itertools import count
from random import Random

from catalog_admin.domain.catalog.rows import Package

NIGHTLY, FINANCE, CLOUD, WEEKLY = "Nightly_DW", "Nightly_Finance", "ADF_Cloud_Ingest", "Weekly_Marts"
FOLLOWER = "Cloud_Marts"  # the next step of the job that runs `CLOUD`

_CORE = (
    "Customer Product Store Supplier Employee Promotion Warehouse Carrier Address Currency "
    "PriceList Order OrderLine Invoice Payment Shipment Return Stock Region Voucher"
)
_LINKS = "Order_Customer Order_Store OrderLine_Product Invoice_Order Shipment_Carrier Stock_Warehouse"
_DIMENSIONS = "Customer Product Store Supplier Employee Promotion"
_FACTS = {"Sales": "OrderLine", "Billing": "Invoice", "Delivery": "Shipment", "StockSnapshot": "Stock"}
_LEDGER = "Account CostCentre Journal JournalLine Budget FixedAsset TaxCode BankStatement Accrual"
_CLOUD = {
    "CRM": "Account Contact Opportunity Campaign Case Lead",
    "Web": "Session PageView Basket Search Review Consent",
}
_MARTS = "CustomerValue Churn BasketMix SupplierScore StoreRanking Margin Forecast Returns Loyalty Footfall"
_FOLLOWER_MINUTES = {"RPT_Pipeline": 4, "RPT_Funnel": 6, "RPT_Campaigns": 3}
_LARGE = {"Order": 4, "OrderLine": 9, "Stock": 6, "Invoice": 3, "JournalLine": 6, "PageView": 6, "Session": 3}


@dataclass(eq=False)
class Step:
    """A package as the scheduler sees it. One with steps of its own is a batch."""

    package: Package
    seconds: float
    after: list["Step"] = field(default_factory=list)
    steps: list["Step"] = field(default_factory=list)
    lanes: int = 1


class Warehouse:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._ids = count(1)
        self.steps: dict[str, Step] = {}
        self._nightly()
        self._finance()
        self._cloud()
        self._weekly()
        self._add(self.steps[NIGHTLY], "LOAD_Mart", "EXP_MailingList", 2, "DIM_Customer")
        self._follower()

    def _batch(self, project: str, name: str, lanes: int, adf: bool = False) -> Step:
        package = Package(next(self._ids), project, name, adf, declared_order=0, declared_as_batch=True)
        self.steps[name] = Step(package, 0, lanes=lanes)
        return self.steps[name]

    def _add(self, batch: Step, project: str, name: str, minutes: float, *after: str) -> Step:
        waits_for = [self.steps[other] for other in after]
        package = Package(
            next(self._ids),
            project,
            name,
            batch.package.is_adf,
            parent_id=batch.package.id,
            declared_order=1 + max((step.package.declared_order or 0 for step in waits_for), default=0),
            declared_as_batch=batch.package.is_adf,
        )
        size = _LARGE.get(name.rsplit("_", 1)[-1], 1)
        self.steps[name] = Step(package, 60 * minutes * size * self._random.uniform(0.5, 1.5), waits_for)
        batch.steps.append(self.steps[name])
        return self.steps[name]

    def _nightly(self) -> None:
        batch = self._batch("DW_Control", NIGHTLY, lanes=4)
        for entity in _CORE.split():
            self._add(batch, "EXT_ERP", f"STG_{entity}", 4)
        for entity in _CORE.split():
            self._add(batch, "LOAD_Vault", f"HUB_{entity}", 1.2, f"STG_{entity}")
            self._add(batch, "LOAD_Vault", f"SAT_{entity}", 3, f"HUB_{entity}")
        for link in _LINKS.split():
            self._add(batch, "LOAD_Vault", f"LNK_{link}", 2.5, *(f"HUB_{end}" for end in link.split("_")))
        for entity in _DIMENSIONS.split():
            self._add(batch, "LOAD_Mart", f"DIM_{entity}", 3, f"SAT_{entity}")
        for fact, entity in _FACTS.items():
            self._add(batch, "LOAD_Mart", f"FACT_{fact}", 14, f"SAT_{entity}", "DIM_Product", "DIM_Store")
        self._add(batch, "LOAD_Mart", "AGG_DailySales", 7, "FACT_Sales")
        self._add(batch, "LOAD_Mart", "EXP_LegacyFeed", 3, "FACT_Billing")
        self._add(batch, "LOAD_Mart", "CUBE_Process", 11, "AGG_DailySales", "FACT_StockSnapshot")

    def _finance(self) -> None:
        batch = self._batch("DW_Control", FINANCE, lanes=3)
        for entity in _LEDGER.split():
            self._add(batch, "EXT_Ledger", f"STG_GL_{entity}", 3)
        for entity in _LEDGER.split():
            self._add(batch, "LOAD_Finance", f"PSA_GL_{entity}", 2, f"STG_GL_{entity}")
        self._add(batch, "LOAD_Finance", "DIM_ChartOfAccounts", 2, "PSA_GL_Account", "PSA_GL_CostCentre")
        self._add(batch, "LOAD_Finance", "FACT_Ledger", 12, "PSA_GL_JournalLine", "DIM_ChartOfAccounts")
        self._add(batch, "LOAD_Finance", "FACT_TrialBalance", 6, "FACT_Ledger")

    def _cloud(self) -> None:
        batch = self._batch("ADF_Control", CLOUD, lanes=2, adf=True)
        for system, entities in _CLOUD.items():
            part = self._add(batch, f"ADF_{system}", f"{system}_Batch", 0)
            part.lanes = 3
            for entity in entities.split():
                self._add(part, f"ADF_{system}", f"CPY_{system}_{entity}", 2.5)
                self._add(part, f"ADF_{system}", f"PSA_{system}_{entity}", 1.5, f"CPY_{system}_{entity}")

    def _weekly(self) -> None:
        batch = self._batch("DW_Control", WEEKLY, lanes=3)
        for mart in _MARTS.split():
            self._add(batch, "LOAD_Analytics", f"PRE_{mart}", 9)
        for mart in _MARTS.split():
            self._add(batch, "LOAD_Analytics", f"MART_{mart}", 16, f"PRE_{mart}")

    def _follower(self) -> None:
        batch = self._batch("DW_Control", FOLLOWER, lanes=1)
        for order, (name, minutes) in enumerate(_FOLLOWER_MINUTES.items(), 1):
            package = Package(
                next(self._ids), "LOAD_Reports", name, parent_id=batch.package.id, declared_order=order
            )
            self.steps[name] = Step(package, 60 * minutes, batch.steps[-1:])
            batch.steps.append(self.steps[name])
