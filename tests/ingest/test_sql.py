"""Queries on a real SQLite file and a real PostgreSQL server."""

import sqlite3
import traceback
from contextlib import closing
from datetime import UTC, date, datetime

import pytest

from plumbstat.errors import InputError
from plumbstat.ingest.sources import open_data

SETUP = """
DROP TABLE IF EXISTS sales;
CREATE TABLE sales (day DATE, store TEXT, price NUMERIC(9, 2), units INTEGER);
INSERT INTO sales VALUES ('2024-01-31', '007', 1.25, 3), ('2024-02-01', '12%', NULL, 4), ('2024-02-02', 'a:b', 2, NULL);
"""
SALES = {
    "day": [date(2024, 1, 31), date(2024, 2, 1), date(2024, 2, 2)],
    "store": ["007", "12%", "a:b"],
    "price": [1.25, None, 2.0],
    "units": [3, 4, None],
}


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "my sales.db")) as connection:
            connection.executescript(SETUP)
        url = f"sqlite:///{tmp_path}/my sales.db"
    else:
        url = request.getfixturevalue("postgres")
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute(SETUP)
    monkeypatch.setenv("SALES_DB", url)
    return lambda text: {"query": text, "url_env": "SALES_DB"}


def test_a_query_gives_typed_rows_and_no_credentials(reader, database):
    everything = database("SELECT * FROM sales ORDER BY day;")
    assert reader(everything) == SALES
    assert open_data(everything).table.names == list(SALES)
    account = reader.reading(everything).provenance
    assert not any(secret in account.model_dump_json() for secret in ["s3cret", "analyst", "127.0.0.1", "://"])
    some = reader.reading(database("SELECT * FROM sales WHERE store LIKE '%:b' OR store = ':x'")).provenance
    assert (some.rows_read, account.rows_read) == (1, 3)
    assert some.inputs[0].sha256 != account.inputs[0].sha256 == reader.reading(everything).provenance.inputs[0].sha256
    assert reader(database("SELECT units FROM sales WHERE 1 = 0")) == {"units": []}


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM sales",
        "DELETE FROM sales RETURNING *",
        "DROP TABLE sales",
        "SELECT 1 AS x; COMMIT; DELETE FROM sales; COMMIT",
        "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
        "SELECT nothing FROM sales",
    ],
)
def test_a_query_cannot_change_the_database(reader, database, text):
    assert reader.refusal(database(text)).startswith("query:")
    assert reader(database("SELECT * FROM sales ORDER BY day")) == SALES


def test_postgres_is_read_only_and_keeps_its_types(reader, postgres, monkeypatch):
    monkeypatch.setenv("DB", postgres.replace("postgresql:", "postgres:"))
    text = "SELECT current_setting('transaction_read_only') AS ro, '2024-01-31 10:00+01'::timestamptz AS at, true AS ok"
    assert reader({"query": text, "url_env": "DB"}) == {
        "ro": ["on"],
        "at": [datetime(2024, 1, 31, 9, tzinfo=UTC)],
        "ok": [True],
    }


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("-word", "-wrong", "password"),
        ("/postgres", "/other", "no database"),
        ("-word", "@word", "%40"),
        ("postgresql:", "nosuch:", "driver"),
        ("://", " ", "does not hold"),
    ],
)
def test_failures_to_connect_hold_no_credentials(reader, postgres, monkeypatch, old, new, words):
    monkeypatch.setenv("DB", postgres.replace(old, new))
    with pytest.raises(InputError, match=words) as caught:
        reader({"query": "SELECT 1", "url_env": "DB"})
    assert caught.value.__context__ is None
    assert not any(secret in "".join(traceback.format_exception(caught.value)) for secret in ["s3cret", "analyst"])


def test_what_is_absent_is_named_and_not_created(reader, tmp_path, monkeypatch):
    assert "no SQLite file" in reader.refusal({"query": "SELECT 1", "path": tmp_path / "new.db"})
    assert not list(tmp_path.iterdir())
    monkeypatch.delenv("NO_DB", raising=False)
    assert "NO_DB is not set" in reader.refusal({"query": "SELECT 1", "url_env": "NO_DB"})
