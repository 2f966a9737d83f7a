# Run a model on the tasks of a fev benchmark, and write fev's summaries (needs the fev extra). Any setting of a run applies to every task.
benchmark: null # fev's YAML file of tasks
task: [] # the task_name of those to run; by default all
name: null # model_name in the summaries; by default the model's
refit_every: null # fit anew before every n-th window; by default only before the first
out: null # a CSV file to write, after each task, in place of standard output
