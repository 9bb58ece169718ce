title: "Korean honorific agreement: a pilot on stand-in models"
description: >
  A small pilot of Kwon & Mun's (2025) design, to show the whole analysis in minutes. Multilingual
  BERT and distilgpt2 stand in for KoBERT and KoGPT-2, and the sentences come from a model-written
  lexicon. distilgpt2 has barely seen Korean. None of this is a result of the paper or a test of it.
stimuli:
  # With the authors' sentences, name their table instead; docs/honorific.md lists the columns.
  file: ../../resources/korean_control_lexicon.yaml
  generate: {NP1: 256, NP2: 256}
factors:
  control: [NP1, NP2]
  NP1: [H, NH]
  NP2: [H, NH]
models:
  mBERT: {name: google-bert/bert-base-multilingual-cased, revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8}
  distilgpt2: {name: distilbert/distilgpt2, revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa}

training:
  label: grammatical
  split: {test: 0.375}
  epochs: 2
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
  preference: {kind: preference, from: Verb, to: [Noun1, Noun2], where: {epoch: [0, 1, 2]}}
  pretrained_no_bos:
    {kind: preference, from: Verb, to: [Noun1, Noun2], bos: false, where: {model: distilgpt2, epoch: 0}}
  pretrained_bos:
    {kind: preference, from: Verb, to: [Noun1, Noun2], bos: true, where: {model: distilgpt2, epoch: 0}}

analyses:
  table_C:
    title: Accuracy at epoch 1 (the paper's table C)
    measure: accuracy
    where: {epoch: 1}
    formula: value ~ model * control * NP1 * NP2 + (1 + model || item)
    coding: sum
    simplify: true
    comparisons: [{compare: model, within: [control, NP1, NP2]}]
  table_E:
    title: Accuracy at epochs 1 and 2 (the paper's table E)
    measure: accuracy
    where: {epoch: [1, 2]}
    formula: value ~ model * epoch * control + (1 + model * epoch || item)
    coding: sum
    simplify: true
    comparisons: [{compare: epoch, within: [model, control]}]
  table_F:
    title: Attention preference at epoch 1 (the paper's table F)
    measure: preference
    where: {epoch: 1, models_agree: yes}
    formula: value ~ model * control * outcome + (1 + model * outcome || item) + (1 | sentence)
    errors: by_item
    coding: sum
    levels: {outcome: [incorrect, correct]}
    simplify: true
    comparisons:
      - {compare: outcome, within: model}
      - {compare: control, within: model}
  table_G:
    title: Attention preference at epoch 2 (the paper's table G)
    measure: preference
    where: {epoch: 2, models_agree: yes}
    formula: value ~ model * control * outcome + (1 + model * outcome || item) + (1 | sentence)
    errors: by_item
    coding: sum
    levels: {outcome: [incorrect, correct]}
    simplify: true
    comparisons:
      - {compare: outcome, within: [model, control]}
  attraction:
    title: The other noun's effect on NP1-control accuracy at epoch 2
    measure: accuracy
    test: welch
    where: {epoch: 2, control: NP1}
    comparisons: [{compare: NP2, within: [model, NP1], adjust: none}]  # the paper names no correction

figures:
  figure1_accuracy:
    {kind: bars, measure: accuracy, by: [control, epoch, model], where: {epoch: [1, 2]}}
  figure2_preference_epoch_1:
    kind: bars
    measure: preference
    by: [outcome, model]
    where: {epoch: 1, models_agree: yes}
  figure3_preference_epoch_2:
    kind: bars
    measure: preference
    by: [outcome, control, model]
    where: {epoch: 2, models_agree: yes}
  appendix_tokens_to_words: {kind: tokens, measure: preference, where: {epoch: 2}}
  learning_curves:
    {kind: lines, measure: accuracy, by: [epoch, control, model, NP1, NP2], section: Beyond the paper}
  preference_by_head:
    {kind: heatmap, measure: preference, by: [model, epoch], section: Beyond the paper}
  pretrained_no_bos:
    title: The pretrained causal model, without a BOS token
    kind: bars
    measure: pretrained_no_bos
    by: [control]
    section: Beyond the paper
  pretrained_bos:
    title: The pretrained causal model, with a BOS token
    kind: bars
    measure: pretrained_bos
    by: [control]
    section: Beyond the paper
