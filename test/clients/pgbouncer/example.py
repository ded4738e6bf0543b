"""Eight clients share PgBouncer's server connections, one transaction at a time."""
from concurrent.futures import ThreadPoolExecutor

import psycopg


def place_orders(client):
    placed = []
    # PgBouncer before 1.21 cannot follow prepared statements from one transaction to the next.
    with psycopg.connect(autocommit=True, prepare_threshold=None) as conn:
        for _ in range(25):
            (key,) = conn.execute(
                "INSERT INTO orders (note) VALUES (%s) RETURNING id", [client]).fetchone()
            (found,) = conn.execute("SELECT note FROM orders WHERE id = %s", [key]).fetchone()
            placed.append((found, key))
    return placed


with ThreadPoolExecutor(8) as threads:
    for placed in threads.map(place_orders, [f"client{number}" for number in range(8)]):
        for note, key in placed:
            print(note, key)
