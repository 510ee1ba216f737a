# A small decoder against n-grams. It is not tuned, so that no label chooses its prompt.
data: gdtb
task: level1
settings: [official]
metric: macro_f1
baseline: linear
margin: 1
search: {sampler: random, trials: 4, repeats: 3}
seeds: 1
models:
  linear:
  zero-shot:
    model: llm
    encoder: HuggingFaceTB/SmolLM2-135M-Instruct
    max_epochs: 0
    prompt: instruction
    calibrate: true
