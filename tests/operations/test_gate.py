from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from plumbstat import InputError
from plumbstat.analyses.freshness import judge_freshness
from plumbstat.analyses.gate import judge
from plumbstat.job.kinds import parse_options
from plumbstat.job.operations import Freshness, Requirement, Schedule
from plumbstat.records.dataset import ROW, Dataset
from plumbstat.records.reading import Input, Provenance
from plumbstat.records.results import Results
from plumbstat.tasks.preparation import JobFile

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2024, 3, 4, 6, tzinfo=BERLIN)


def judged(requirement, r2_by_shop, verdicts=("pass",), split="test"):
    """A shop whose value is ... was skipped, and has no metrics."""
    rows = [(shop, split, r2) for shop, r2 in r2_by_shop.items() if r2 is not ...]
    tables = {
        "groups": pl.LazyFrame({"shop": list(r2_by_shop)}),
        "metrics": pl.LazyFrame(rows, {"shop": pl.String, "split": pl.String, "r2": pl.Float64}, orient="row"),
        "checks": pl.LazyFrame({"shop": "a", "check": "linearity", "verdict": verdicts}),
    }
    options = parse_options("regress", {"formula": "y ~ x", "by": ["shop"] if len(r2_by_shop) > 1 else []})
    (judgement,) = judge([Requirement(**requirement)], {"fit": Results(options, tables)})
    return judgement


@pytest.mark.parametrize(
    ("bound", "shops", "verdict", "finding"),
    [
        ({"at_least": 0.6}, {"a": 0.6}, "pass", "It is 0.6."),
        ({"above": 0.6}, {"a": 0.6}, "fail", "It is 0.6."),
        ({"at_least": 0.6}, {"a": 0.599997}, "fail", "It is 0.599997."),
        ({"at_most": 0.6}, {"a": None}, "fail", "It is undefined."),
        ({"above": 0}, {"a": float("nan")}, "fail", "It is nan."),
        ({"above": 0.1, "below": 0.5}, {"a": 0.7}, "fail", "It is 0.7."),
        ({"at_least": 0.6}, {"a": 0.9, None: 0.7}, "pass", "It is 0.7 to 0.9."),
        ({"at_least": 0.6}, {"a": 0.5, "b": 0.2, "c": 0.9}, "fail", "It is 0.2 in b; missed in 2 of 3 groups."),
        ({"at_least": 0.6}, {"a": 0.9, "b": ...}, "fail", "It is undefined in b; missed in 1 of 2 groups."),
    ],
)
def test_a_metric_must_hold_in_every_group(bound, shops, verdict, finding):
    judgement = judged({"metric": "r2", "split": "test"} | bound, shops)
    assert (judgement.verdict, judgement.finding) == (verdict, finding)


def test_a_split_that_was_not_made_meets_nothing():
    assert judged({"metric": "r2", "split": "test", "above": 0}, {"a": 0.9}, split="train").verdict == "fail"


@pytest.mark.parametrize(
    ("checks", "found", "verdict"),
    [("no_failure", "warn", "pass"), ("no_failure", "fail", "fail"), ("no_warning", "warn", "fail")],
)
def test_checks_can_be_required(checks, found, verdict):
    assert judged({"checks": checks}, {"a": 1, "b": 1}, ["pass", found]).verdict == verdict


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"require": {"analysis": "fot", "checks": "no_failure"}}, "Did you mean 'fit'"),
        ({"require": {"metric": "rmes", "split": "test", "below": 1}}, "Did you mean 'rmse'"),
        ({"require": {"metric": "r2", "above": 0}}, "Add `split: test`"),
        ({"require": {"metric": "r2", "split": "test", "score": "a", "above": 0}}, "Remove `score`"),
        ({"require": {"metric": "r2", "split": "test"}}, "a metric and a bound"),
        ({"require": {"metric": "r2", "split": "cv", "above": 0}}, "give only train, test and all"),
        ({"schedule": "0 6 LW * *"}, "that Prefect can run"),
        ({"schedule": "0 6 * * 5L"}, "that Prefect can run"),
        ({"schedule": "0 6 * * MON#1,WED"}, "that Prefect can run"),
        ({"schedule": "0 6 * MON"}, "five fields"),
        ({"schedule": "0 25 * * MON"}, "bad hour"),
        ({"schedule": {"cron": "0 6 * * MON", "timezone": "Europe/Berln"}}, "Did you mean 'Europe/Berlin'"),
        ({"freshness": "a week"}, "as in '8 days'"),
        ({"keep_runs": 0}, "at least 1"),
    ],
)
def test_a_bad_setting_is_refused_at_load(project, keys, words):
    with pytest.raises(InputError, match=r"job\.yaml") as refusal:
        JobFile.load(project.job(**keys))
    assert words in str(refusal.value)


def test_a_schedule_keeps_its_hour_over_a_clock_change():
    schedule = Schedule(cron="0 6 * * MON", timezone="Europe/Berlin")
    assert schedule.next_after(datetime(2024, 3, 25, 5, tzinfo=UTC)) == datetime(2024, 4, 1, 4, tzinfo=UTC)


@pytest.mark.parametrize("days", ["*/2 * MON", "1-7 * */7", "1-7 * MON", "1,L * *", "* * MON#2,WED#1", "* JUL 6-7"])
def test_prefect_runs_a_schedule_when_we_say_that_it_is_due(days):
    from prefect._vendor.croniter import croniter

    schedule, due = Schedule(cron=f"0 6 {days}"), MONDAY.astimezone(UTC)
    theirs = croniter(schedule.cron, due, day_or=schedule.either_day)
    for _ in range(12):
        due = schedule.next_after(due)
        assert due == theirs.get_next(datetime)


@pytest.mark.parametrize(
    ("times", "within", "verdict"),
    [
        ([date(2024, 3, 3)], "12 hours", "pass"),
        ([date(2024, 2, 25)], "1 week", "fail"),
        ([date(2024, 1, 1), date(2042, 3, 1)], "8 days", "fail"),
        ([date(2042, 3, 1)], "8 days", "fail"),
        ([datetime(2024, 3, 4, 4, 30)], "1 hour", "fail"),
        ([datetime(2024, 3, 4, 4, 30, tzinfo=UTC)], "1 hour", "pass"),
    ],
)
def test_freshness_is_judged_on_the_jobs_clock(times, within, verdict):
    data = Dataset.of(pl.DataFrame({"when": times}).with_row_index(ROW))
    provenance = Provenance(inputs=[], rows_read=1, columns={})
    assert judge_freshness(Freshness(column="when", within=within), data, provenance, MONDAY).verdict == verdict


def test_freshness_without_a_column_goes_by_the_newest_file():
    inputs = [Input(path="a", modified=MONDAY - timedelta(days=days)) for days in (30, 3)]
    provenance = Provenance(inputs=inputs, rows_read=1, columns={})
    assert judge_freshness(Freshness(within="4 days"), None, provenance, MONDAY).verdict == "pass"
    late = judge_freshness(Freshness(within="2 days", on_failure="warn"), None, provenance, MONDAY)
    assert late.verdict == "warn"
    assert "3.0 days old" in late.finding
