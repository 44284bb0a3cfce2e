"""Tables as people send them, in JSON Lines, CSV, TSV or xlsx: the one reader and writer."""

from broker.tables.cells import column_key, level_columns, text_of
from broker.tables.formats import Format
from broker.tables.read import Row, Table, read_table
from broker.tables.write import save_table, write_table

__all__ = [
    "Format",
    "Row",
    "Table",
    "column_key",
    "level_columns",
    "read_table",
    "save_table",
    "text_of",
    "write_table",
]
