"""Put one expectation to Great Expectations. No other module imports it, or pandas."""

import logging
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

# Read when the library loads.
os.environ["GX_ANALYTICS_ENABLED"] = "false"

import pandas as pd
from great_expectations.compatibility.pydantic import ValidationError
from great_expectations.core.batch import Batch
from great_expectations.exceptions import GreatExpectationsError
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.execution_engine.pandas_batch_data import PandasBatchData
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validator import Validator

from plumbstat.ingest.guards import EXAMPLES
from plumbstat.ingest.validation.tally import CouldNotRun

logging.getLogger("great_expectations").setLevel(logging.CRITICAL)


class _QuietValidator(Validator):
    def _determine_progress_bars(self) -> bool:
        return False


def ask(
    name: str, arguments: Mapping[str, Any], columns: Mapping[str, np.ndarray], *, every_row: bool = False
) -> tuple[bool, dict[str, Any]]:
    """Return the verdict and its details, which list the first failing rows or `every_row`.

    The library's `Batch.validate` ends in the same call, but by way of a data context. That hashes every row first,
    which costs more time and memory than most expectations do, and it replaces the calling program's own context.
    """
    # The stated dtype keeps pandas 3 from converting text.
    frame = pd.DataFrame(
        {key: pd.Series(values, dtype=values.dtype, copy=False) for key, values in columns.items()}, copy=False
    )
    engine = PandasExecutionEngine(caching=False)
    data: Any = PandasBatchData(engine, frame)
    validator = _QuietValidator(engine, batches=[Batch(data=data)])
    detail = {
        "result_format": "COMPLETE" if every_row else "SUMMARY",
        "partial_unexpected_count": EXAMPLES,
        "exclude_unexpected_values": True,
        "return_unexpected_index_query": False,
    }
    configuration = ExpectationConfiguration(name, {**arguments, "result_format": detail})
    try:
        # Pandas 3 would match patterns on Arrow strings, for which é is no letter.
        with warnings.catch_warnings(action="ignore"), pd.option_context("mode.string_storage", "python"):
            (result,) = validator.graph_validate([configuration], {"catch_exceptions": True, "result_format": detail})
        reason = _exception_in(result.exception_info or {})
    except (ValueError, GreatExpectationsError) as error:
        # How the library refuses arguments that do not go together.
        reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
    if reason:
        raise CouldNotRun(f"Great Expectations says: {' '.join(reason.split())[:300].rstrip('.')}.")
    return bool(result.success), result.result


def _exception_in(info: Any) -> str | None:
    """An exception is reported either at the top or under the metric that raised it."""
    if "raised_exception" in info:
        return (info["exception_message"] or "an error") if info["raised_exception"] else None
    return next((inner["exception_message"] or "an error" for inner in info.values()), None)
