"""psycopg 3: IDs are plain ints. Connects as the PG* environment variables say."""
import psycopg

with psycopg.connect() as conn:
    for note, binary in (("text", False), ("binary", True)):
        (key,) = conn.execute(
            "INSERT INTO orders (note) VALUES (%s) RETURNING id", [note],
            prepare=True, binary=binary).fetchone()
        (found,) = conn.execute(
            "SELECT note FROM orders WHERE id = %b" if binary else
            "SELECT note FROM orders WHERE id = %t", [key], prepare=True).fetchone()
        print(found, key)

    # Keys ahead of the rows, as COPY returns none.
    keys = [key for (key,) in conn.execute("SELECT next_snowflakes(3)")]
    with conn.cursor().copy("COPY orders (id, note) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bigint", "text"])
        for key in keys:
            copy.write_row([key, "array"])

    (found,) = conn.execute(
        "SELECT array_agg(id::bigint ORDER BY id) FROM orders WHERE id = ANY(%s)", [keys],
        binary=True).fetchone()
    print("array", *found)
