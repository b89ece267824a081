"""PostgreSQL: the record and the clock."""
