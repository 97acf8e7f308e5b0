"""Every table that is read, each declared once, with the server's types for the columns that matter here.

Detection, import, the capture script, snapshots, their indexes and redaction all follow from `declare`.
So does what a copy or a refusal withholds: see `Private`. A few tables are in another database: see `Home`.
"""

# ruff: noqa: F403
from catalog_admin.db.tables.agent import *
from catalog_admin.db.tables.catalog import *
from catalog_admin.db.tables.declaring import *
from catalog_admin.db.tables.ssisdb import *
from catalog_admin.db.tables.unread import *
