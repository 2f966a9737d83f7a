# Forecast past the end of the data. With dataset.path=FILE horizon=H and any training setting, it first chooses and fits a model; with run= it uses that run, on the rows of dataset.path if given.
run: null # a run's folder, or a pattern such as outputs/*-ridge-* that matches one run and its updates
out: null # a CSV file to write in place of standard output
level: 90 # the prediction intervals' coverage in per cent: 80, 90 or 95; null leaves them out
layout: wide # a column for each series; or long, with the columns series, time and value
plot: null # also draw the forecast into this .png, .svg or .pdf file
