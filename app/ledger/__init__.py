"""The ledger of listings: what is claimed, what is recorded, and when it is next tried."""
