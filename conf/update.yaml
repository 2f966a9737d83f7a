# Continue a run's training on a newer file, as a new run. Takes dataset.path=FILE, and trainer settings.
run: ??? # the run's folder, or a pattern that matches one run; it stays as it is
