# The two supervised baselines over ten folds of GDTB, tuned anew on each.
data: gdtb
task: level1
settings: [cv]
metric: macro_f1
baseline: linear
search: {sampler: tpe, pruner: none, trials: 4}
seeds: 3
models:
  majority:
  linear:
  implicit-only:
    lr: {low: 1e-3, high: 1e-2, log: true}
