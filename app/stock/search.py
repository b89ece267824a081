"""Finds names by how they begin, along the indexes."""

from app.db.engine import Transaction


def beginning_with(db: Transaction, start: str, *, most: int) -> list[str]:
    """SKUs and offers that begin so: as typed, in capitals, in small letters or capitalised."""
    return db.column(
        """
        SELECT DISTINCT found.name
        FROM unnest(CAST(:starts AS text[]) COLLATE "C") AS start, LATERAL (
            SELECT sku FROM sources, LATERAL (
                SELECT sku FROM stock WHERE source = sources.name AND sku >= start
                ORDER BY sku LIMIT :most
            ) AS _
            UNION ALL (SELECT item FROM offers WHERE item >= start ORDER BY item LIMIT :most)
        ) AS found (name)
        WHERE starts_with(found.name, start) ORDER BY 1 LIMIT :most
        """,
        starts=list({start, start.upper(), start.lower(), start.capitalize()}),
        most=most,
    )
