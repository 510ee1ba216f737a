# Shi & Demberg's Table 3 on GDTB, sized for two cores.
data: gdtb
task: level2
settings: [official]
metric: accuracy
baseline: encoder-only
search: {sampler: tpe, pruner: asha, trials: 8, startup_trials: 6, lag: 1}
seeds: 5
models: [majority, linear, encoder-only, autoencoder, seq2seq-no-memory, seq2seq]
