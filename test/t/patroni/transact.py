"""Inserts a note with examples/retry.py, after running some SQL on the first attempt only.

Prints the server's name, or the error's, and then the number of attempts.
"""
import sys

import psycopg
from retry import CommitUnknown, Generators

conninfo, note, first_attempt = sys.argv[1:]
attempts = 0


def work(connection):
    global attempts
    attempts += 1
    connection.execute("INSERT INTO notes (note) VALUES (%s)", [note])
    if attempts == 1:
        connection.execute(first_attempt)
    return connection.execute("SELECT current_setting('cluster_name')").fetchone()[0]


try:
    outcome = Generators(conninfo).transact(work)
except CommitUnknown:
    outcome = "CommitUnknown"
except psycopg.Error as error:
    outcome = error.sqlstate or "no connection"
print(outcome, attempts)
