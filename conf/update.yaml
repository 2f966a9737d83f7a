# Fit a run again on its grown file, as a new run beside it. Takes dataset.path=FILE for another file, and trainer settings.
run: ??? # the run's folder, or the folder above a run and its updates, of which the newest is taken
