import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import plumbstat
from plumbstat import InputError
from plumbstat.cli import main
from plumbstat.ingest import written
from plumbstat.records.run import RunRecord
from plumbstat.store.runs import write_record, write_tables
from plumbstat.tables.score import FLAGS, TABLES

BANDS = ["predicted", "pred_low", "pred_high"]
FORMULA = "y ~ log(x) + C(zone)"


def rows(count=600, seed=0, shops=3):
    random = np.random.default_rng(seed)
    x, zone = random.uniform(1, 9, count), random.choice(["007", "08", "A"], count)
    y = 5 + 2 * np.log(x) + (zone == "08") + random.normal(0, 0.5, count)
    columns = {
        "shop": random.permutation(count) % shops,
        "x": x,
        "zone": zone,
        "w": random.uniform(1, 3, count),
        "y": y,
    }
    return pl.DataFrame(columns | {"won": (y + random.logistic(size=count) > 8).astype(int)})


def stored(folder, **analyses):
    """Leave a run's folder, as a job does."""
    folder.mkdir()
    for name, options in analyses.items():
        given = {key: value for key, value in options.items() if key != "kind"}
        write_tables(folder / name, getattr(plumbstat, options["kind"])(rows(), **given).tables)
    now = datetime.now(UTC)
    job = {"analyses": analyses}
    write_record(
        folder, RunRecord(name="j", id="r", as_of=now, started=now, job_file="j", job=job, analyses=[*analyses])
    )
    return folder


@pytest.fixture
def run(tmp_path):
    return stored(tmp_path / "run", fit={"kind": "regress", "formula": FORMULA, "by": ["shop"]})


def command(*arguments):
    return CliRunner().invoke(main, ["score", *map(str, arguments)], catch_exceptions=False)


def read_lines(path):
    return pl.read_ndjson(path, infer_schema_length=None)


def flags_of(scored):
    return [[flag.name for flag in FLAGS if row[flag.name]] for row in scored.iter_rows(named=True)]


@pytest.mark.parametrize("weights", [None, "w"])
def test_groups_agree_with_statsmodels(weights):
    old, new = rows(), rows(90, seed=1).drop("y")
    model = plumbstat.regress(old, formula="y ~ log(x) * C(zone)", by="shop", weights=weights)
    scored = plumbstat.score(model, new, level=0.9)
    assert_frame_equal(scored[new.columns], new)
    for shop in range(3):
        own, fresh = old.filter(shop=shop).to_pandas(), new.filter(shop=shop).to_pandas()
        fit = smf.wls("y ~ np.log(x) * C(zone)", own, weights=own.w if weights else 1.0).fit()
        bands = fit.get_prediction(fresh, weights=fresh.w.to_numpy() if weights else 1.0).summary_frame(0.1)
        assert_allclose(scored.filter(shop=shop)[BANDS], bands[["mean", "obs_ci_lower", "obs_ci_upper"]], rtol=1e-9)


@pytest.mark.parametrize(
    "terms",
    ["x + I(x^2) + I(x^3) + C(zone)", "C(zone):x - 1", "C(zone) * C(shop) - 1", "x:w + sqrt(x)", "x + I(2 * x)"],
)
@pytest.mark.filterwarnings("ignore:.*(rank|singular)")
def test_any_terms_agree_with_statsmodels_despite_missing_values_and_weights_of_zero(terms):
    index, new = pl.int_range(600), rows(40, seed=1)
    old = rows().with_columns(y=pl.when(index % 37 > 0).then("y"), w=(index % 4).cast(pl.Float64))
    scored = plumbstat.score(plumbstat.regress(old, formula=f"log(y) ~ {terms}", weights="w"), new)
    used = old.drop_nulls().filter(pl.col("w") > 0).to_pandas()
    fit = smf.wls(f"np.log(y) ~ {terms}".replace("^", "**").replace("sqrt", "np.sqrt"), used, weights=used.w).fit()
    bands = fit.get_prediction(new.to_pandas(), weights=new["w"].to_numpy()).summary_frame()
    assert_allclose(scored[BANDS], np.exp(bands[["mean", "obs_ci_lower", "obs_ci_upper"]]), rtol=1e-9)
    smearing = np.average(np.exp(fit.resid), weights=used.w)
    assert_allclose(scored["predicted_mean"], np.exp(bands["mean"]) * smearing, rtol=1e-9)


def test_probabilities_agree_with_statsmodels_and_the_runs_own():
    old, new = rows(), rows(50, seed=1)
    model = plumbstat.classify(old, formula="won ~ x + C(zone)", split="none")
    fit = smf.glm("won ~ x + C(zone)", old.to_pandas(), family=sm.families.Binomial()).fit(tol=1e-12)
    bands = fit.get_prediction(new.to_pandas()).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]]
    assert_allclose(plumbstat.score(model, new)[BANDS], bands, rtol=1e-5)
    assert_frame_equal(plumbstat.score(model, old)[[*BANDS, "flagged"]], model.predictions[[*BANDS, "flagged"]])


def test_a_log_target_comes_back_as_the_runs_own_median_and_mean():
    data = rows(20_000, shops=1000)
    model = plumbstat.regress(data, formula="log(y) ~ x", by="shop", split="none")
    scored, own = plumbstat.score(model, data), model.predictions.sort("row")
    expected = own["predicted_median", "low_original", "high_original", "predicted_mean"]
    assert_allclose(scored[[*BANDS, "predicted_mean"]], expected, rtol=1e-10)
    assert not scored["extrapolation"].any()


@pytest.mark.parametrize(("target", "like"), [("log(y + 1)", "log1p(y)"), ("I(y / 1000)", "y"), ("I(3 - 2 * y)", "y")])
def test_arithmetic_on_the_target_is_undone(target, like):
    one, other = (plumbstat.score(plumbstat.regress(rows(), formula=f"{y} ~ x"), rows(9)) for y in (target, like))
    assert_frame_equal(one, other)


def test_a_target_that_cannot_be_undone_says_what_is_predicted():
    assert "is of y/w" in plumbstat.score(plumbstat.regress(rows(), formula="log(y/w) ~ x"), rows(1))["note"][0]


def test_every_row_comes_out_as_written_with_its_fault(run, tmp_path):
    lines = [
        "id,shop,x,zone,predicted,@memo",
        "001,0,2.50,007,a,TRUE",
        "002,9,2,007,b,=1+1",
        "003,1,2,Z,c,-5",
        "004,1,,A,d,+cmd|x",
        "005,1,ask,A,e,1.10",
        "006,1,0,A,f,x",
        "007,2.0,100, A ,g,x",
        "008,1,inf,A,h,x",
        "009,1,3,,i,x",
    ]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    result = command(run, tmp_path / "new.csv", "--out", tmp_path / "out" / "scored.csv")
    assert "Scored 2 of 9 rows" in result.output
    text = (tmp_path / "out" / "scored.csv").read_text().splitlines()
    assert text[0].startswith("id,shop,x,zone,input_predicted,'@memo,predicted,")
    for line, given in zip(text[1:], lines[1:], strict=True):
        assert line.startswith(given.replace(",=", ",'=").replace(",+", ",'+"))
    scored = pl.read_csv(tmp_path / "out" / "scored.csv")
    missing, undefined = ["missing_input"], ["undefined_input"]
    expected = [
        [],
        ["unseen_group"],
        ["unseen_level"],
        missing,
        missing,
        undefined,
        ["extrapolation"],
        undefined,
        missing,
    ]
    assert flags_of(scored) == expected
    assert scored["predicted"].is_not_null().arg_true().to_list() == [0, 6]
    assert scored["note"].null_count() == 1
    assert set(scored.columns[6:]) | {"flagged"} == set(TABLES["scored"].meanings)
    assert plumbstat.score(run, tmp_path / "new.csv")["id"][6] == "007"


def test_a_level_that_only_another_group_saw_is_unseen():
    for absent in ("007", "A"):
        model = plumbstat.regress(
            rows().filter((pl.col("shop") > 0) | (pl.col("zone") != absent)), formula=FORMULA, by="shop"
        )
        scored = plumbstat.score(model, pl.DataFrame({"shop": [0, 1], "x": 3, "zone": absent}))
        assert flags_of(scored) == [["unseen_level"], []]
        assert scored["predicted"].is_null().to_list() == [True, False]


def test_keys_and_levels_match_whatever_their_type(run, tmp_path):
    new = rows(60, seed=1).filter(pl.col("zone") != "A")
    expected = plumbstat.score(run, new)["predicted"]
    assert not expected.has_nulls()
    for types in ({"shop": pl.String, "zone": pl.Int64}, {"shop": pl.Float32, "zone": pl.Categorical, "x": pl.String}):
        assert_allclose(plumbstat.score(run, new.cast(types))["predicted"], expected)
    assert_allclose(plumbstat.score(run, new.to_pandas())["predicted"], expected)
    assert flags_of(plumbstat.score(run, pl.DataFrame({"shop": 0, "x": 3, "zone": "7"}))) == [["unseen_level"]]

    path = tmp_path / "spelled.csv"
    day = pl.when(pl.col("shop") > 0).then(pl.format("2{}/01/2024", "shop"))
    rows().with_columns(shop=day, zone=pl.col("zone").replace({"007": "T", "08": "F", "A": "F"})).write_csv(path)
    model = plumbstat.regress(path, formula=FORMULA, by="shop", split="none")
    assert_allclose(plumbstat.score(model, path)["predicted"], model.predictions.sort("row")["predicted"])


@pytest.mark.parametrize(("body", "expected"), [("1,3,A", [[]]), ("1,,A\n2,,A", [["missing_input"]] * 2), ("", [])])
def test_one_row_an_empty_column_and_no_rows(run, tmp_path, body, expected):
    (tmp_path / "new.csv").write_text(f"shop,x,zone\n{body}\n")
    assert command(run, tmp_path / "new.csv", "--out", tmp_path / "out.parquet").exit_code == 0
    assert flags_of(pl.read_parquet(tmp_path / "out.parquet")) == expected


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow", "jsonl"])
def test_blocks_and_formats_change_nothing(run, tmp_path, monkeypatch, suffix):
    new = rows(3500, seed=2)
    expected = plumbstat.score(run, new.filter(pl.col("x") > 2))["predicted"]
    new.cast({"zone": pl.Categorical}).write_parquet(tmp_path / "new.parquet")
    monkeypatch.setattr(written, "BLOCK_VALUES", 1)
    out = tmp_path / f"out.{suffix}"
    assert command(run, tmp_path / "new.parquet", "--out", out, "--filter", "x > 2").exit_code == 0
    read = {"csv": pl.read_csv, "parquet": pl.read_parquet, "arrow": pl.read_ipc, "jsonl": read_lines}[suffix]
    assert_allclose(read(out)["predicted"], expected)


def test_a_decimal_comma_is_read_and_kept(run, tmp_path):
    (tmp_path / "new.csv").write_text("shop;x;zone\n1;2,5;A\n1;3,25;A\n")
    command(run, tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    expected = plumbstat.score(run, pl.DataFrame({"shop": 1, "x": [2.5, 3.25], "zone": "A"}))
    assert_allclose(pl.read_csv(tmp_path / "out.csv", separator=";", decimal_comma=True)[BANDS], expected[BANDS])


def test_refusals_lose_nothing(run, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    rows(5).drop("x").write_csv(new)
    out.write_text("last week")
    (tmp_path / "link.csv").symlink_to(new)
    (tmp_path / "unclear.csv").write_text("shop;x;zone\n1;2,500;A\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for arguments, words in [
        ((run, new, "--out", out), "has no column 'x'"),
        ((run, tmp_path / "unclear.csv", "--out", out), "--decimal"),
        ((run, new, "--out", tmp_path / "link.csv"), "is the input"),
        ((run, new, "--out", run / "fit" / "model.parquet"), "belongs to a stored run"),
        ((run, new, "--out", tmp_path / "out.doc"), "which format"),
        ((run, new, "--out", out, "--analysis", "fti"), "Did you mean 'fit'"),
        ((run, new, "--out", out, "--level", "95"), "not a coverage"),
        ((tmp_path, new, "--out", out), "not a run's folder"),
    ]:
        result = command(*arguments)
        assert result.exit_code == 2
        assert words in result.output
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_the_model_must_be_one_that_was_published(tmp_path):
    run = stored(tmp_path / "run", a={"kind": "regress", "formula": "y ~ 1"}, b={"kind": "regress", "formula": "y ~ x"})
    assert_allclose(plumbstat.score(run, rows(2), "a")["predicted"], rows()["y"].mean())
    with pytest.raises(InputError, match="several models: a and b"):
        plumbstat.score(run, rows(2))
    with pytest.raises(InputError, match="holds no model"):
        plumbstat.score(plumbstat.describe(rows()), rows(2))
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | {"status": "blocked"}))
    with pytest.raises(InputError, match="was blocked"):
        plumbstat.score(run, rows(2), "a")


@pytest.mark.parametrize("name", ["*", "label", "note", "predicted", "flagged"])
@pytest.mark.parametrize("role", ["shop", "x", "zone"])
def test_columns_of_any_name(name, role, tmp_path):
    def scored(data, names):
        formula = "y ~ log(`{x}`) + C(`{zone}`)".format(**names)
        data.write_csv(tmp_path / "new.csv")
        return plumbstat.score(plumbstat.regress(data, formula=formula, by=names["shop"]), tmp_path / "new.csv")

    plain = {each: each for each in ("shop", "x", "zone")}
    data = rows(200).with_columns(pl.col("shop").replace(2, None))
    expected = scored(data, plain)["predicted"]
    assert not expected.has_nulls()
    assert_allclose(scored(data.rename({role: name}), plain | {role: name})["predicted"], expected)


def test_fractions_of_32_bits_match_as_keys_and_levels():
    data = rows().with_columns(shop=(pl.col("shop") / 10).cast(pl.Float32), zone=(pl.col("won") / 10).cast(pl.Float32))
    model = plumbstat.regress(data, formula=FORMULA, by="shop", split="none")
    assert_allclose(plumbstat.score(model, data)["predicted"], model.predictions.sort("row")["predicted"])


def test_a_workbook_is_scored(run, tmp_path):
    rows(9).write_excel(tmp_path / "new.xlsx")
    assert_allclose(plumbstat.score(run, tmp_path / "new.xlsx")[BANDS], plumbstat.score(run, rows(9))[BANDS])


def scored_by_label(known, new, role):
    """Which of the known labels each new one is taken for."""
    which = np.arange(60) % len(known)
    data = pl.DataFrame({"label": pl.Series(known).gather(which), "y": which + np.linspace(0, 0.01, 60)})
    model = plumbstat.regress(
        data, **{"by": {"formula": "y ~ 1", "by": "label"}, "C": {"formula": "y ~ C(label)"}}[role]
    )
    return plumbstat.score(model, pl.DataFrame({"label": new}))["predicted"].round().to_list()


@pytest.mark.parametrize("role", ["by", "C"])
@pytest.mark.parametrize(
    ("known", "new", "expected"),
    [
        (["250.10", "250.2"], ["250.1", "250.20"], [None, None]),
        (["250.1", "V10"], ["250.10", "250.1"], [None, 0]),
        ([250.1, 7.0], ["250.10", "7.0", "007", "A"], [0, 1, None, None]),
        (["250.10", "250.2"], [250.1, 250.2], [0, 1]),
        ([7, 2**60, 2**60 + 1], [7.0, float(2**60 + 1)], [0, None]),
        ([7, 2**25, 2**25 + 1], pl.Series([7, 2**25 + 1], dtype=pl.Float32), [0, None]),
        ([7.0, 2.0**60], [7.0, 2.0**60], [0, 1]),
    ],
)
def test_a_label_is_never_taken_for_its_neighbour(known, new, expected, role):
    assert scored_by_label(known, new, role) == expected


def test_the_jobs_codes_for_missing_are_not_scored_as_numbers(run):
    record = json.loads((run / "run.json").read_text())
    record["job"]["data"] = {"path": "old.csv", "missing": ["999"]}
    (run / "run.json").write_text(json.dumps(record))
    new = pl.DataFrame({"shop": 0, "x": [999, 5], "zone": "A", "other": 999})
    new.write_csv(run.with_name("new.csv"))
    for data in (new, run.with_name("new.csv")):
        scored = plumbstat.score(run, data)
        assert flags_of(scored) == [["missing_input"], []]
        assert_frame_equal(scored[new.columns], new, check_dtypes=False)


def test_long_ids_held_as_decimals_keep_their_groups():
    old = rows().with_columns(shop=(pl.col("shop") + 2**60).cast(pl.Decimal(20, 0)))
    scored = plumbstat.score(plumbstat.regress(old, formula=FORMULA, by="shop"), old)
    assert_allclose(
        scored["predicted"], plumbstat.score(plumbstat.regress(rows(), formula=FORMULA, by="shop"), rows())["predicted"]
    )
