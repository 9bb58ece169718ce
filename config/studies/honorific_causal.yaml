title: "Does the classifier use the verb's attention to its subject? Multilingual BERT as a stand-in"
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

interventions:
  blind_to_NP1: {kind: knockout, from: Verb, to: Noun1}
  blind_to_NP2: {kind: knockout, from: Verb, to: Noun2}

measures:
  accuracy: {kind: accuracy, interventions: [blind_to_NP1, blind_to_NP2]}
  probability: {kind: probability, interventions: [blind_to_NP1, blind_to_NP2]}

analyses:
  subject:
    title: The right label's probability, when the verb cannot attend to a noun
    measure: probability
    formula: value ~ control * intervention + (1 | item)
    errors: by_item
    comparisons: [{compare: intervention, within: control}]
