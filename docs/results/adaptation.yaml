# Huang & Li's Table 2 on GDTB, sized for two cores.
data: gdtb
task: level1
settings: [official]
metric: macro_f1
baseline: source-only
search: {sampler: tpe, pruner: asha, trials: 12, pretrain_trials: 4, startup_trials: 6, lag: 1}
seeds: 5
shared:
  # So few trials cannot afford supervised rates below the paper's, which is slow on this corpus.
  pretrain_lr: &rate {low: 1e-4, high: 1e-2, log: true}
models:
  majority:
  linear:
  implicit-only: {lr: *rate}
  linear-explicit: {model: linear, domain: explicit}
  # Selected on explicit dev relations, like the pre-training that ADDA starts from.
  source-only-source-dev: {model: source-only, lr: *rate, selection: source-dev}
  source-only: {lr: *rate}
  adda:
  adda-sn:
  adda-sn-ls:
  adda-full:
  dann: {lr: *rate}
