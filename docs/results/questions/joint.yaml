# Joint against separate training, on every open corpus of DISRPT's 2025 sample that has a training
# part. spa.rst.sctb is left out: it shares text with spa.rst.rststb, and zho.rst.sctb is its twin.
data:
  ita: disrpt-sample:ita.pdtb.luna
  nld: disrpt-sample:nld.rst.nldt
  spa: disrpt-sample:spa.rst.rststb
  zho: disrpt-sample:zho.rst.sctb
task: disrpt
settings: [cv]
metric: accuracy
baseline: separate
margin: 1
search: {sampler: random, trials: 8}
seeds: 1
models:
  separate: {model: linear}
  joint: {model: linear, train_on: all}
