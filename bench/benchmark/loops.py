"""Many IDs in one statement."""
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .results import Results, interleave
from .setting import IDGEN, NEXTVAL, WITH_LAYOUT, Contender, Session, Setting

CEILING = 4_096_000


def loop(expression: str, calls: int) -> str:
    return f"SELECT count({expression}) FROM (SELECT generate_series(1, {calls}::bigint) AS n) AS s"


def net_nanoseconds(session: Session, sql: str, calls: int) -> float:
    return (session.seconds(sql) - session.seconds(loop("n", calls))) / calls * 1e9


def call_cost(session: Session, contender: Contender, setting: Setting) -> float:
    calls = setting.sizes.calls // contender.slowness
    session.run(f"SELECT {contender.call}")
    return net_nanoseconds(session, loop(contender.call, calls), calls)


def cost(setting: Setting, results: Results) -> None:
    wide = Session("wide")
    trials = {contender.name: partial(call_cost, wide, contender, setting)
              for contender in [*setting.contenders, WITH_LAYOUT]}
    member = Session("postgres", "member")
    trials["idgen with registry"] = partial(call_cost, member, IDGEN, setting)
    results.compare("cost of a call", "ns", interleave(2 * setting.sizes.rounds, trials), "nextval")


def batch(setting: Setting, results: Results) -> None:
    wide, calls = Session("wide"), setting.sizes.calls
    sql = f"SELECT count(n) FROM (SELECT next_snowflakes({calls}) AS n) AS s"
    wide.run(sql)
    samples = interleave(2 * setting.sizes.rounds, {
        "idgen": partial(net_nanoseconds, wide, sql, calls),
        "nextval": partial(call_cost, wide, NEXTVAL, setting)})
    results.compare("cost of an ID in a batch", "ns", samples, "nextval")


def share_of_ceiling(sessions: list[Session], calls: int) -> float:
    each = calls // len(sessions)
    with ThreadPoolExecutor(len(sessions)) as pool:
        start = time.perf_counter()
        list(pool.map(partial(Session.run, sql=loop(IDGEN.call, each)), sessions))
        return 100 * each * len(sessions) / (time.perf_counter() - start) / CEILING


def ceiling(setting: Setting, results: Results) -> None:
    sessions = [Session("postgres") for _ in range(4)]
    share_of_ceiling(sessions, len(sessions))
    trials = {f"{count} backends": partial(share_of_ceiling, sessions[:count], setting.sizes.calls)
              for count in (1, 2, 4)}
    for name, samples in interleave(setting.sizes.rounds, trials).items():
        results.add(f"share of the ceiling, {name}", "idgen", "%", samples)
