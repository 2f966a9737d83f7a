# Your own CSV, TSV, Parquet or Excel file: dataset=file dataset.path=FILE
_target_: tsbench.data.reading.read_file
path: ??? # text files may be compressed

# null means "work it out from the file"; docs/data.md has the rules.
sheet: null # name of the Excel sheet
encoding: null # needed only beyond UTF-8, UTF-16 and Latin-1: gbk, cp1251
separator: null # comma, semicolon, tab, bar, space, or the character itself
header: null # line of the column names, counted from 1; false if there is none
decimal: null # the decimal mark: point or comma
missing: null # further values that mean "missing": -200, [-9999,offline]
outliers: null # keep: markers such as -9999, and values 1,000 times all others, are numbers and not missing
below_limit: null # a cell such as <1 counts as this share of its limit: 0.5
time: null # the time column, or several as in [Date,Time]; false to read rows without times
time_format: null # a strftime format, unix or excel
dayfirst: null # true if 01/02/2024 is 1 February
timezone: null # the zone of local times, or the one to convert offsets to: Europe/Berlin
step: null # round uneven times to this step: 10min, 1h, 1D
gaps: null # fill: absent steps are missing values, however many; ignore: rows are consecutive steps
absent: null # what a row that is not in the file means: missing, or zero as for days without a sale
layout: null # columns (one series a column), rows (one series a row) or long (a column names the series)
series_id: null # long or rows: the column or columns that name the series
series: null # long or rows: the series to keep
columns: null # the value columns to keep, in this order
drop: null # columns to leave out

_presets_: {dataset.benchmark: false}
