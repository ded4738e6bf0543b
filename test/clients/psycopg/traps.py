"""What psycopg 3 makes of an array of the key's own type, before and after it is told the type."""
import psycopg
from psycopg.types import TypeInfo

QUERY = "SELECT array_agg(id) FROM orders"

with psycopg.connect() as conn:
    print("text_array", type(conn.execute(QUERY).fetchone()[0]).__name__)
    print("binary_array", type(conn.execute(QUERY, binary=True).fetchone()[0]).__name__)

    snowflake = TypeInfo.fetch(conn, "snowflake")
    snowflake.register(conn)
    bigint = conn.adapters.types["bigint"]
    for wire_format in psycopg.pq.Format:
        loader = conn.adapters.get_loader(bigint.oid, wire_format)
        conn.adapters.register_loader(snowflake.oid, loader)
    for binary in (False, True):
        print("registered", type(conn.execute(QUERY, binary=binary).fetchone()[0][0]).__name__)
