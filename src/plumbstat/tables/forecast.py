"""The tables of `forecast`."""

from plumbstat.tables.schema import Column, Table, flag, integer, text
from plumbstat.tables.series import CALENDAR, PERIODS, STEPS, TIME

_METHOD = text(
    "method", "What really ran: combined, intermittent, repeating, seasonal naive, naive, constant or discontinued."
)
_FOLD = integer("backtest", "The backtest's number; 1 is the latest.")
_FORECAST = (
    TIME,
    Column("forecast", "The value expected at this step."),
    Column("low", "The lower end of the interval in which the value should fall."),
    Column("high", "The upper end of that interval."),
    integer("steps_ahead", "How far this step is from the last one that the forecast knew."),
)
_SCORES = (
    Column("mase", "The backtests' mean absolute error, over the past mean change from one cycle to the next."),
    Column("naive_mase", "The same for repeating the last cycle (the seasonal naive forecast), the error to beat."),
    Column("bias", "The backtests' mean of forecast minus actual; above 0, the forecasts ran high."),
    Column("naive_bias", "The same for the seasonal naive forecast."),
    Column("coverage", "The share of the backtests' actual values that fell within their intervals."),
)

TABLES = {
    "forecasts": Table("A row per future step.", _FORECAST),
    "metrics": Table(
        "A row per series.",
        (
            _METHOD,
            *_SCORES,
            integer("n_backtests", "The backtests that the series was long enough for."),
            Column("mase_scale", "The whole history's mean absolute change over `naive_period` steps; null if 0."),
            integer("naive_period", "The cycle of the seasonal naive forecast and of MASE; 1 if there is none."),
            Column("forecast_mean", "The mean of the forecasts."),
            Column("forecast_change", "That mean against the seasonal naive forecast's, as a share of the latter."),
            integer("n_outliers", "The values that the forecast passed over as one-off spikes."),
            *PERIODS,
            *CALENDAR,
        ),
    ),
    "backtests": Table(
        "A row per backtest: a forecast made again from nothing but the data up to an earlier step.",
        (
            _FOLD,
            Column("last_time", "The last step that the backtest knew.", None),
            integer("n", "The actual values that it was scored on."),
            _METHOD,
            *_SCORES,
        ),
    ),
    "backtest_forecasts": Table(
        "A row per step of each backtest.",
        (
            _FOLD,
            *_FORECAST,
            Column("actual", "The value observed; null in a gap that was interpolated."),
            Column("naive_forecast", "The value one cycle before, or as many cycles as it takes to have been known."),
        ),
    ),
    "history": Table(
        "A row per past step.",
        (*STEPS, flag("outlier", "Whether the forecast passed over the value as a one-off spike.")),
    ),
}
