# The claims of the benchmark. They, the margin and the studies were committed before any was run.
#
# Each is judged by the mean of its differences on GDTB and TED-CDB. Holm's correction runs over
# each family. A claim that has not been run counts in its family with p = 1.
margin: 1
corpora: [gdtb, ted-cdb]
families:
  - title: Huang & Li (2019), main claims
    task: level1
    claims:
      - [Adaptation beats none, adda-full, source-only, "+9.53"]
      - [It beats DANN, adda-full, dann, "+5.69"]
      - [It beats Ji et al., adda-full, ji2015, "+2.28"]
  - title: Huang & Li, further claims
    task: level1
    claims:
      - [Plain ADDA beats no adaptation, adda, source-only, "+6.27"]
      - [Spectral normalisation helps, adda-sn, adda, "+1.42"]
      - [Label smoothing helps, adda-sn-ls, adda-sn, "+1.10"]
      - [Reconstruction helps, adda-full, adda-sn-ls, "+0.74"]
      - [It helps with a tenth of the labels, semi-adda, semi-baseline, ahead]
      - [More than pre-training does, semi-adda, semi-finetune, ahead]
  - title: Huang & Li against baselines
    task: level1
    claims:
      - [It beats n-grams with the same labels, adda-full, linear-explicit, ""]
      - [It beats n-grams with implicit labels, adda-full, linear, ""]
      - [It beats a frozen encoder with implicit labels, adda-full, frozen-encoder, ""]
  - title: Shi & Demberg (2019), main claims
    task: level2
    claims:
      - [Seq2Seq beats its encoder, seq2seq, encoder-only, "+11.28"]
      - [It beats the auto-encoder, seq2seq, autoencoder, "+1.79"]
      - [It beats Qin et al., seq2seq, qin2017, "+1.17 to +1.60"]
  - title: Shi & Demberg, further claims
    task: level2
    claims:
      - [The memory helps, seq2seq, seq2seq-no-memory, "+1.00"]
  - title: Shi & Demberg against baselines
    task: level2
    claims:
      - [It beats n-grams, seq2seq, linear, ""]
      - [It beats a frozen encoder, seq2seq, frozen-encoder, ""]
# Our own questions: the words, the study in questions/, the model and its baseline. They are one
# family. Each study has its margin and budget, which were committed before it was run. The comments
# give the dry run's range for the detectable difference.
questions:
  - [Fine-tuning beats n-grams, encoder, minilm, linear] # 2.8 to 9.6
  - [Context helps, encoder, minilm-context, minilm] # 2.8 to 9.6
  - [Joint training helps, joint, joint, separate] # 2.4 to 5.9
  - [Soft labels help, soft-labels, soft, hard] # 0.008 to 0.058
  - [A zero-shot decoder beats n-grams, decoder, zero-shot, linear] # 5.1 to 13.3
