"""What each kind of singleton job does."""

from app.db.jobs import Kind
from app.jobs import catalogue, orders, read_back, sync
from app.jobs.singleton import Work

WORK: dict[Kind, Work] = {
    "sync": sync.sync,
    "orders": orders.poll,
    "catalogue": catalogue.refresh,
    "read_back": read_back.read_back,
}
