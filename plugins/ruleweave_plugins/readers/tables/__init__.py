"""Readers of tables: delimited text, Parquet and Excel workbooks."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_readers() -> list[Offer]:
    delimited = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
    workbooks = (".xlsx", ".xlsm")
    return [
        Offer("csv", "Delimited text, plain or gzipped", f"{__name__}.delimited:Csv", delimited),
        Offer("parquet", "A Parquet table", f"{__name__}.parquet:Parquet", (".parquet", ".pq")),
        Offer("xlsx", "A sheet of an Excel workbook", f"{__name__}.workbook:Xlsx", workbooks),
    ]
