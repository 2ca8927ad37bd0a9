"""Columns without a name, with a name that polars reads as a pattern, or with nearly the name that the job gives."""

import polars as pl
import pytest

from plumbstat.ingest.written import WrittenInput

WRITERS = {"a.csv": "write_csv", "a.parquet": "write_parquet", "a.arrow": "write_ipc", "a.jsonl": "write_ndjson"}


@pytest.fixture(params=[*WRITERS, "polars", "pandas", "arrow"])
def saved(request, tmp_path):
    def save(columns):
        frame = pl.DataFrame(columns)
        if request.param not in WRITERS:
            return getattr(frame, "clone" if request.param == "polars" else f"to_{request.param}")()
        getattr(frame, WRITERS[request.param])(tmp_path / request.param)
        return tmp_path / request.param

    return save


@pytest.mark.parametrize("block_rows", [None, 2])
def test_an_index_without_a_name(reader, saved, block_rows):
    x = {"x": [5, 6, 7]}
    assert reader(saved({"": [0, 1, 2], **x}), block_rows=block_rows) == x
    assert reader(saved({"": ["Fiat", "Ford", "Audi"], **x}), block_rows=block_rows) == {
        "column_1": ["Fiat", "Ford", "Audi"],
        **x,
    }


@pytest.mark.parametrize("block_rows", [None, 2])
def test_names_that_look_like_patterns(reader, saved, block_rows):
    columns = {"x": [1, 2, 3], "^x$": [1.5, None, 2.5], "*": ["a", "b", "a"], "^.*$": [2020, 2021, 2022]}
    roles = {"x": "number", "^x$": "number", "*": "by", "^.*$": "time"}
    data = saved(columns)
    assert reader(data, roles, block_rows=block_rows) == columns
    assert reader({"path" if hasattr(data, "suffix") else "table": data, "filter": "`^x$` > 2"}, "*") == {"*": ["a"]}
    (block,) = WrittenInput(data).blocks(["*"], ["^x$"], as_text=False)
    assert (block.frame.to_dict(as_series=False), block.numbers["^x$"].to_list()) == (columns, columns["^x$"])


def test_a_name_that_differs_only_by_case_or_spacing_is_pointed_out(reader, tmp_path):
    assert "It has 'Floor Area', but letter case" in reader.refusal("Floor Area,y\n1,2\n", "floor_area")
    assert "in backticks" in reader.refusal("Floor Area,y\n1,2\n", "floor_area")
    (tmp_path / "later.csv").write_text("floor_area,y\n1,2\n")
    assert "data.csv has no column 'floor_area', which" in (refusal := reader.refusal(tmp_path, "floor_area"))
    assert "It has 'Floor Area'" in refusal
