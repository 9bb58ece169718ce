title: "Korean honorific agreement in multilingual BERT, under a random split"
description: >
  One epoch on all 6,640 sentences, which come from a model-written lexicon. Multilingual BERT stands
  in for the models of Kwon & Mun (2025), so this is not a result of their paper.
stimuli:
  # With the authors' sentences, name their table instead; docs/honorific.md lists the columns.
  file: ../../resources/korean_control_lexicon.yaml
  generate: {NP1: 1336, NP2: 5304}
factors:
  control: [NP1, NP2]
  NP1: [H, NH]
  NP2: [H, NH]
models:
  mBERT: {name: google-bert/bert-base-multilingual-cased, revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8}

training:
  label: grammatical
  split: {test: 0.1}
  epochs: 1
  seeds: [42]
  batch_size: 16
  learning_rate: 1e-4
  adam_epsilon: 8e-8
  bos: false
  # The paper names none of these four. They are assumed from the recipe that it follows.
  schedule: linear
  warmup_steps: 0
  clip_norm: 1
  weight_decay: 0
  shortcuts:
    Counting H nouns: {columns: [NP1, NP2], count: H}
    Always NP2: {columns: [NP2]}

measures:
  accuracy: {kind: accuracy}
