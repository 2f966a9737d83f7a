# Summarise a dataset. Takes dataset=NAME or dataset.path=FILE, and that dataset's settings.
format: table # or json
plot: null # draw the target and its wavelet bands into this .png, .svg or .pdf file
