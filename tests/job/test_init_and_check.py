"""From a file to a job that runs: `plumbstat init`, then `plumbstat check`."""

from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from plumbstat.cli import main
from plumbstat.job.load import load_job

DATA = files("plumbstat.data")
ROWS = 200


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plumbstat(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def drafted(data, *flags):
    """Draft a job, and make sure that its data meets it without a warning."""
    if isinstance(data, pl.DataFrame):
        data.write_csv("data.csv")
    done = plumbstat("init", "data.csv" if isinstance(data, pl.DataFrame) else data, "--out", "jobs/job.yaml", *flags)
    assert done.exit_code == 0, done.output
    checked = plumbstat("check", "jobs/job.yaml")
    assert (checked.exit_code, "meets all" in checked.stdout) == (0, True), checked.output
    return load_job("jobs/job.yaml")


def sales():
    random = np.random.default_rng(0)
    area, town = random.uniform(30, 200, ROWS), random.choice(["No", "007", "a, b: {c}", "null "], ROWS)
    price = 3 * area + 40 * (town == "No") + random.normal(0, 30, ROWS) + 100
    return pl.DataFrame({"price": price, "area": area, "town": town})


@pytest.mark.parametrize("name", ["houses", "credit", "airpassengers", "retail"])
def test_the_examples_pass_their_own_checks(name):
    checked = plumbstat("check", DATA / f"{name}.yaml")
    assert (checked.exit_code, "meets all" in checked.stdout) == (0, True), checked.output


@pytest.mark.parametrize(
    ("name", "flags", "kinds", "options"),
    [
        ("houses", ["--target", "price"], ["regress"], {"time": "sold", "id": "sale_id"}),
        ("houses", ["--target", "building"], ["describe"], {"by": ["building"]}),
        ("houses", [], ["describe"], {}),
        ("credit", ["--target", "default"], ["classify"], {"positive": ["yes"]}),
        ("airpassengers", ["--target", "passengers"], ["forecast", "decompose"], {"time": "month"}),
        ("retail", [], ["forecast", "decompose"], {"value": "turnover", "by": ["state", "industry"]}),
    ],
)
def test_the_analysis_fits_the_file(name, flags, kinds, options):
    analyses = list(drafted(DATA / f"{name}.csv", *flags).analyses.values())
    assert [analysis.kind for analysis in analyses] == kinds
    assert {key: getattr(analyses[0], key) for key in options} == options


def test_ids_text_constants_and_leaks_are_left_out():
    frame = sales().with_columns(
        counter=pl.int_range(ROWS),
        CustomerID=pl.int_range(ROWS) % 70 * 13,
        remark=pl.format("note on {}", pl.int_range(ROWS) % 150),
        country=pl.lit("NO"),
        empty=None,
        seldom=pl.when(pl.col("area") > 150).then(pl.col("area") % 7),
        log_price=pl.col("price").log(),
        ratio=1 / (pl.int_range(ROWS) % 9),
    )
    assert drafted(frame, "--target", "price").analyses["model"].formula == "price ~ area + town"
    assert "Left out: 'log_price' all but determines the target" in Path("jobs/job.yaml").read_text()


def test_stray_text_among_numbers_stops_only_a_target():
    frame = sales().with_columns(rooms=pl.Series(["1", "2", "3", "4+"] * (ROWS // 4)))
    assert drafted(frame, "--target", "price").analyses["model"].formula == "price ~ area + town"
    assert "'4+' is not a number" in " ".join(Path("jobs/job.yaml").read_text().replace("#", "").split())
    assert plumbstat("init", "data.csv", "--target", "rooms").exit_code == 2


def test_a_label_that_gives_the_class_away_is_left_out():
    late = pl.col("price") > 600
    frame = sales().select("area", status=pl.when(late).then(pl.lit("late")).otherwise(pl.lit("paid")), fee=late * 5)
    model = drafted(frame, "--target", "status").analyses["model"]
    assert (model.formula, model.positive) == ("status ~ area", ["late"])


@pytest.mark.parametrize("name", ["price (€) #1", "a: 'b\" ~ {c}", "null", "2024", "*", "価格", "C"])
def test_awkward_names(name):
    for old, target in ("price", name), ("town", "price"):
        job = drafted(sales().rename({old: name}), "--target", target, "--force")
        assert len({need.column for need in job.analyses["model"].needs([])}) == 3


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_description_is_drafted_for_any_names(suffix):
    frame = sales().rename({"area": "^a.*$", "town": "*"}).with_row_index("index").rename({"index": ""})
    getattr(frame, f"write_{suffix}")(f"data.{suffix}")
    assert {rule.subjects[0] for rule in drafted(f"data.{suffix}").expectations[1:]} == {"price", "^a.*$", "*"}


def test_reading_flags_settle_what_is_ambiguous_and_reach_the_job():
    months = [f"01/{month:02}/{year}" for year in range(2020, 2024) for month in range(1, 13)]
    pl.DataFrame({"month": months, "sales": np.arange(48) % 12 + 20.5}).write_csv("data.csv")
    refused = plumbstat("init", "data.csv")
    assert (refused.exit_code, "--date-format" in refused.stderr) == (2, True)
    job = drafted("data.csv", "--date-format", "%d/%m/%Y", "--missing", "-999", "--missing", "?")
    assert (job.data.path, job.data.date_format, job.data.missing) == ("../data.csv", "%d/%m/%Y", ["-999", "?"])
    assert job.analyses["outlook"].kind == "forecast"


@pytest.mark.parametrize("padded", [False, True])
def test_series_that_began_late_are_still_series(padded):
    months = pl.date_range(date(2000, 1, 1), date(2019, 12, 1), "1mo", eager=True)
    frame = pl.concat(pl.DataFrame({"month": months[-count:], "shop": f"s{count}"}) for count in (240, 30, 31, 32))
    frame = frame.with_columns(sales=np.random.default_rng(0).normal(50, 1, frame.height))
    if padded:
        every = months.to_frame("month").join(frame.select("shop").unique(), how="cross")
        frame = every.join(frame, on=["month", "shop"], how="left")
    assert drafted(frame).analyses["outlook"].by == ["shop"]


def test_days_with_other_numbers_get_a_model_in_time():
    days = pl.Series([date(2024, 1, 1) + timedelta(day) for day in range(ROWS)])
    assert drafted(sales().with_columns(day=days), "--target", "price").analyses["model"].time == "day"


@pytest.mark.parametrize(
    ("products", "by", "every"), [(3, ["product_id"], "day"), (40, ["product_id"], "week"), (1500, [], "day")]
)
def test_transactions_are_summed_and_forecast(products, by, every):
    random = np.random.default_rng(0)
    hours = np.datetime64("2024-01-01", "ms") + random.integers(0, 24 * 140, 3000).astype("timedelta64[h]")
    keys = random.integers(0, products, 3000) * 7
    frame = pl.DataFrame({"at": hours, "product_id": keys, "sales_value": random.gamma(2, 2, 3000)})
    outlook = drafted(frame, "--target", "sales_value").analyses["outlook"]
    assert (outlook.kind, outlook.by, outlook.every, outlook.aggregate) == ("forecast", by, every, "sum")
    prices = drafted(frame.rename({"sales_value": "sales_price"}), "--target", "sales_price", "--force")
    assert "outlook" not in prices.analyses


def test_a_predictor_that_follows_from_others_is_left_out():
    frame = sales().with_columns(year=2000 + pl.int_range(ROWS) // 12, month=pl.int_range(ROWS) % 12 + 1)
    frame = frame.with_columns(date=(pl.col("year") + (pl.col("month") - 1) / 12).round(3))
    assert drafted(frame, "--target", "price").analyses["model"].formula == "price ~ area + town + year + month"
    assert "Left out: 'date' follows from" in Path("jobs/job.yaml").read_text()


def test_nothing_is_overwritten_unasked():
    sales().write_csv("my sales.csv")
    Path("my-sales.yaml").write_text("mine")
    assert plumbstat("init", "my sales.csv").exit_code == 2
    assert plumbstat("init", "my sales.csv", "--out", "my sales.csv", "--force").exit_code == 2
    assert "name: my-sales" in plumbstat("init", "my sales.csv", "--out", "-").stdout
    assert Path("my-sales.yaml").read_text() == "mine"
    assert plumbstat("init", "my sales.csv", "--force").exit_code == 0
    assert load_job("my-sales.yaml").data.path == "my sales.csv"


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--target", "prise"], "Did you mean 'price'?"), (["--decimal", "x"], "--decimal: this must be")],
)
def test_bad_flags(flags, message):
    sales().write_csv("data.csv")
    done = plumbstat("init", "data.csv", *flags)
    assert (done.exit_code, message in done.stderr) == (2, True)
    assert not Path("data.yaml").exists()


@pytest.mark.parametrize(
    ("rule", "option", "status", "message"),
    [
        ("column: area, min_value: 50", "", 3, "row 2: area = 36.9"),
        ("column: area, min_value: 50, on_failure: warn", "", 0, "Warning from"),
        ("column: aera, min_value: 50", "", 2, "Did you mean 'area'?"),
        ("column: area, min_value: 0", ", reference: {town: Oslo}", 2, "has no value 'Oslo'"),
    ],
)
def test_check_gives_the_status_that_a_run_would(rule, option, status, message):
    sales().write_csv("data.csv")
    Path("job.yaml").write_text(
        f"name: a\ndata: data.csv\nexpect: [{{type: expect_column_values_to_be_between, {rule}}}]\n"
        f"analyses: {{b: {{kind: regress, formula: price ~ area + town{option}}}}}\n"
    )
    done = plumbstat("check", "job.yaml")
    assert (done.exit_code, message in done.output) == (status, True), done.output
    assert {path.name for path in Path().iterdir()} == {"data.csv", "job.yaml"}
