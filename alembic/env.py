from alembic import context
from sqlalchemy import NullPool, create_engine, text

from app.db.tables import metadata
from app.settings.home import database_url

url = context.config.attributes.get("url") or database_url()
engine = create_engine(url, poolclass=NullPool, connect_args={"connect_timeout": 5})

with engine.begin() as connection:
    connection.execute(text("SELECT pg_advisory_xact_lock(hashtextextended('migrate', 0))"))
    context.configure(connection=connection, target_metadata=metadata)
    context.run_migrations()
