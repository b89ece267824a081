"""The schema. Alembic builds it, and a test checks the two against each other."""

from app.db.tables import health, ledger, orders, stock, work
from app.db.tables.base import metadata

__all__ = ["health", "ledger", "metadata", "orders", "stock", "work"]
