# Huang & Li's Figure 6 on GDTB, at three fractions, sized for two cores.
data: gdtb
task: level1
settings: [official]
metric: macro_f1
baseline: semi-baseline
search: {sampler: tpe, pruner: none, trials: 6, pretrain_trials: 2}
seeds: 5
shared:
  labelled_fraction: {sweep: [0.1, 0.3, 1.0]}
  pretrain_lr: &rate {low: 5e-4, high: 5e-3, log: true}
models:
  majority:
  linear:
  # An epoch of these two is one pass over the labelled share, as few as six steps. An epoch of
  # semi-adda is a pass over all implicit relations. So they get more epochs, and more patience.
  semi-baseline: &short {lr: *rate, max_epochs: 50, patience: 10}
  semi-finetune: *short
  semi-adda: {lr_supervised: *rate, max_epochs: 15}
