"""Bringing a store's schema up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from broker.errors import UnavailableError
from broker.store.sql import Store

MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(store: Store) -> None:
    """Create or upgrade the tables. A store from a newer release is refused untouched."""
    with store.migrating() as sql:
        upgrade(sql)


def upgrade(sql: Connection, version: str = "head") -> None:
    schema_version(sql)
    config = Config(attributes={"connection": sql})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, version)


def schema_version(sql: Connection) -> str | None:
    """None for an empty store. Raises an error for one that this release cannot read."""
    found = MigrationContext.configure(sql).get_current_revision()
    known = {script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()}
    if found and found not in known:
        raise UnavailableError(
            f"the store has schema {found}, which a newer release of topicbroker wrote. "
            "Run that release, or a later one. Nothing was changed."
        )
    return found
