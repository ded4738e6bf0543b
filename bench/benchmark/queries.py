"""Conditions on an ID's time, and tokens: each in seconds and in instructions."""
from collections.abc import Mapping
from functools import partial

from .instructions import count
from .loops import loop, net_nanoseconds
from .results import Results, interleave
from .setting import NEXTVAL, Session, Setting, pg_ctl

END = "timestamptz '2026-09-01 00:00Z'"
HOUR_AGO = f"{END} - interval '1 hour'"
CONDITIONS = {
    "the last hour": (f"snowflake_timestamp(id) >= {HOUR_AGO}", f"id >= snowflake_min({HOUR_AGO})"),
    "the first hour": ("snowflake_timestamp(id) < :start", "id < snowflake_min(:start)"),
    "a minute": (f"snowflake_timestamp(id) BETWEEN {HOUR_AGO} AND {HOUR_AGO} + '1 minute'",
                 f"id BETWEEN snowflake_min({HOUR_AGO})"
                 f" AND snowflake_max({HOUR_AGO} + '1 minute')"),
}
OTHER_QUERY = "SELECT * FROM timed a JOIN timed b USING (id) WHERE id = 1"
REPEATS = 100

KEY = "'\\x000102030405060708090a0b0c0d0e0f'::bytea"
# The term with n keeps the planner from computing the result once.
TOKEN = f"CASE WHEN n > 0 THEN snowflake_to_token(1, 'ord', {KEY}) END"
TOKEN_CALLS = {"snowflake_to_token": f"snowflake_to_token(n, 'ord', {KEY})",
               "snowflake_from_token": f"snowflake_from_token({TOKEN}, 'ord', {KEY})",
               "nextval": NEXTVAL.call}


def repeated(query: str, times: int = REPEATS) -> str:
    """Plans and runs the query that often, with no round trips."""
    return f"DO $$ BEGIN FOR i IN 1..{times} LOOP EXECUTE $q${query}$q$; END LOOP; END $$"


def query_instructions(first: str, query: str) -> list[float]:
    return [(count(first, repeated(query, REPEATS + 1)) - count(first, repeated(query, 1)))
            / REPEATS]


def query_microseconds(session: Session, query: str) -> float:
    return session.seconds(repeated(query)) / REPEATS * 1e6


def compare_queries(setting: Setting, results: Results, measure: str,
                    contenders: Mapping[str, tuple[str, str]]) -> None:
    """A contender is a session's first statement and its query. The last one is the peer."""
    trials = {}
    for name, (first, query) in contenders.items():
        session = Session("wide")
        session.run(f"{first}; {query}")
        trials[name] = partial(query_microseconds, session, query)
    peer = list(contenders)[-1]
    results.compare(measure, "µs", interleave(10 * setting.sizes.rounds, trials), peer)
    if setting.sizes.rounds > 1:
        pg_ctl("stop")
        counts = {name: query_instructions(*pair) for name, pair in contenders.items()}
        pg_ctl("start")
        results.compare(f"{measure}, instructions", "instructions", counts, peer)


def time_conditions(setting: Setting, results: Results) -> None:
    session, rows = Session("wide"), setting.sizes.rows // 10
    session.run("CREATE TABLE timed (id snowflake PRIMARY KEY, n integer);"
                f"INSERT INTO timed SELECT snowflake_make({END} - n * interval '5 s', 0, 0), n"
                f" FROM generate_series({rows}, 1, -1) AS n")
    session.run("VACUUM ANALYZE timed")
    start = session.value(
        "SELECT quote_literal(snowflake_timestamp(min(id)) + '1 hour') FROM timed")
    for span, forms in CONDITIONS.items():
        typed, by_hand = (f"SELECT count(n) FROM timed WHERE {form}".replace(":start", start)
                          for form in forms)
        compare_queries(setting, results, f"rows of {span}",
                        {"idgen": ("SELECT", typed), "by hand": ("SELECT", by_hand)})
    # The planner's hook is installed by a session's first condition on a time.
    compare_queries(setting, results, "planning another query",
                    {"idgen": ("SELECT snowflake_timestamp(0)", OTHER_QUERY),
                     "no hook": ("SELECT", OTHER_QUERY)})
    Session("wide").run("DROP TABLE timed")


def tokens(setting: Setting, results: Results) -> None:
    session, calls = Session("wide"), setting.sizes.calls
    trials = {name: partial(net_nanoseconds, session, loop(call, calls), calls)
              for name, call in TOKEN_CALLS.items()}
    results.compare("cost of a token", "ns", interleave(2 * setting.sizes.rounds, trials),
                    "nextval")
    if setting.sizes.rounds > 1:
        calls //= 40
        pg_ctl("stop")
        counts = {name: [(count(loop(call, 1), loop(call, calls))
                          - count(loop(call, 1), loop("n", calls))) / calls]
                  for name, call in TOKEN_CALLS.items()}
        pg_ctl("start")
        results.compare("cost of a token, instructions", "instructions", counts, "nextval")
