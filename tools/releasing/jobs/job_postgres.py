import os

import psycopg

from troth.core import Runner, ask


def buy(item: str) -> str:
    return f"Bought {ask('How many?', expect=int)} {item}."


server, schema = os.environ["TROTH_TEST_POSTGRES_URL"], f"install_{os.urandom(8).hex()}"
url = f"{server}{'&' if '?' in server else '?'}schema={schema}"
try:
    with Runner(url) as runner:
        paused = runner.run_sync(buy, "lamps")
    with Runner(url) as runner:
        done = runner.resume_sync(buy, paused.run_id, answers={paused.pending[0].id: 2})
    assert done.output == "Bought 2 lamps."
finally:
    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")
