"""Run by check-delta-rs.ts. Compares each table in a folder with the Arrow file of the same name."""

import os
import sys
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.dataset as ds


def rows(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def query(table, sql):
    return pa.table(deltalake.QueryBuilder().register("t", table).execute(sql).read_all())


def check(path, expected):
    table = deltalake.DeltaTable(path)
    wanted = rows(expected)
    for reader, found in [("pyarrow", table.to_pyarrow_table()), ("DataFusion", query(table, "select * from t"))]:
        assert rows(found) == wanted, f"{reader} reads {rows(found)} in place of {wanted}"

    # A statistic that is wrong, or is misread, would make a filter skip the file.
    dataset = table.to_pyarrow_dataset()
    for field in dataset.schema:
        if pa.types.is_nested(field.type):
            continue
        for row in wanted:
            value = row[field.name]
            if value is None:
                # Its pyarrow reader takes a file that is older than a column to have no null there.
                found = query(table, f'select id from t where "{field.name}" is null')
            else:
                found = dataset.to_table(columns=["id"], filter=ds.field(field.name) == pa.scalar(value, field.type))
            assert row["id"] in found["id"].to_pylist(), f"a filter misses {field.name} = {value}"

    table.history()
    table.create_checkpoint()
    assert rows(deltalake.DeltaTable(path).to_pyarrow_table()) == wanted, "its own checkpoint reads differently"


failures = 0
print(f"delta-rs {deltalake.__version__}")
for file in sorted(Path(sys.argv[1]).glob("*.arrow")):
    try:
        check(str(file.with_suffix("")), pa.ipc.open_file(file).read_all())
        print(f"ok    {file.stem}", flush=True)
    except Exception as error:
        failures += 1
        print(f"FAIL  {file.stem}: {error}", flush=True)
# The threads of delta-rs can hang at exit under an emulator.
os._exit(1 if failures else 0)
