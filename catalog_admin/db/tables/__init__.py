"""Every table that is read, each declared once, with the server's types for the columns that matter here.

Detection, import, the capture script, snapshots, their indexes and redaction all follow from `declare`.
So does what a copy or a refusal withholds: see `Private`. A few tables are in another database: see `Home`.

To add one, declare it with any customer data as `private`. Give it a row and a `Feature` in
`domain/catalog/rows.py`, read it in `db/read/reader.py`, and fill the demo's in `db/files/rows.py`.
"""

# ruff: noqa: F403
from catalog_admin.db.tables.agent import *
from catalog_admin.db.tables.catalog import *
from catalog_admin.db.tables.declaring import *
from catalog_admin.db.tables.ssisdb import *
from catalog_admin.db.tables.unread import *
