# Your own CSV, TSV, Parquet or Excel file: dataset=file dataset.path=FILE
_target_: tsbench.data.reading.read_file
path: ??? # text files may be compressed
