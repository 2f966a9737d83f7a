# Tables and figures from stored runs. Any other key=a,b keeps the runs with that setting, as in model=informer,dlinear.
output_dir: outputs # runs are looked for at any depth below this
format: null # table, markdown, csv, json, latex or html; by default what out's ending says, else table
out: null # a file to write in place of standard output; -cn paper.yaml writes all that the file lists
split: auto # test or val; auto is test if any chosen run has a test score
metrics: [auto] # mase and original_mae for your own data, else mse and mae; `tsbench list` has the choices
versions: newest # of your own code, for each row; all gives every version a row

layout: separate # a table for each dataset; paper: one for all; summary: its averages; ranks: ranks and skill
rows: [] # settings down the side, in place of the layout's: model, dataset, norm, trained_on, tag, ...
columns: [] # settings along the top: horizon, lookback, attention, trainer.lr, ...
published: null # add a paper's values: a table such as itransformer2024, auto, or a CSV file of your own
references: true # show the naive forecasts, and mark what loses to them
baseline: null # add each cell's gain over this model, or over this value of a setting in rows or columns
cost: false # add size, time, memory and FLOPs; or some of parameters, train_seconds, peak_memory_mb, step_ms, inference_ms, flops
significance: false # add Diebold-Mariano tests against the best

names: {} # what to call models, datasets, settings and values, as in names.dlinear=DLinear
order: [] # models, datasets and values that come first, in this order
digits: null # decimals; by default three, or what the size of a number calls for
spread: null # show ± over seeds; by default only with layout=separate
footnotes: true
caption: null # in place of a table's title
label: null # for LaTeX's \ref
markup: false # true: your caption and names go to LaTeX as typed, and $...$ is mathematics in figures
width: null # column or page, of a two-column paper; by default what the content needs

figure: null # cost, learning, ranks, forecast, or the error against horizon, lookback or any setting
window: null # of figure=forecast: first, middle (the default), last, or a number from 0
column: null # of figure=forecast: a target, by default the last
