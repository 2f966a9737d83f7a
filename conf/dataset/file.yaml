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
time: null # the time column, or several as in [Date,Time]; false to read rows without times
time_format: null # a strftime format, unix or excel
dayfirst: null # true if 01/02/2024 is 1 February
timezone: null # the zone of local times, or the one to convert offsets to: Europe/Berlin
step: null # round uneven times to this step: 10min, 1h, 1D
gaps: null # fill: absent steps are missing values, however many; ignore: rows are consecutive steps
series_id: null # long format: the column or columns that name the series
series: null # long format: the series to keep
columns: null # the value columns to keep, in this order
drop: null # columns to leave out
