# Transformer station 2: oil temperature and six loads, every 15 minutes
_target_: tsbench.data.benchmarks.load
label: ettm2 # its name in messages and results
file: ETTm2.csv # looked for in data_dir
# where to get the file if it is not there
url: https://huggingface.co/datasets/thuml/Time-Series-Library/resolve/2b66e59ee19dac8f6f19fb5d4997f289fdfea357/ETT-small/ETTm2.csv
sha256: db973ca252c6410a30d0469b13d696cf919648d0f3fd588c60f03fdbdbadd1fd # checked on download
shape: [69680, 7] # rows and channels; a file of another shape is refused
borders: [34560, 46080, 57600] # the papers' ends of training, validation and test
