# Five models on a small synthetic corpus: no download, and about a minute on two cores.
data: demo
task: level1
metric: macro_f1
baseline: source-only
search: {sampler: tpe, pruner: asha, trials: 4, startup_trials: 3, lag: 1}
seeds: 3
shared: {max_epochs: 3, pretrain_max_epochs: 3, embedding_dim: 32, hidden_size: 16}
models: [majority, implicit-only, source-only, adda-full, dann]
