title: "Korean honorific agreement in KoBERT and KoGPT-2 (Kwon & Mun 2025)"
description: >
  The paper's protocol, on 6,640 sentences generated from a model-written lexicon; they are not the
  authors' sentences. The suffix -si- needs an honorifiable (H) subject, which is NP1 or NP2 by the
  type of control. KoGPT-2 is licensed for non-commercial use only (CC BY-NC-SA 4.0).
stimuli:
  # With the authors' sentences, name their table instead; docs/honorific.md lists the columns.
  file: ../../resources/korean_control_lexicon.yaml
  generate: {NP1: 1336, NP2: 5304}
factors:
  control: [NP1, NP2]
  NP1: [H, NH]
  NP2: [H, NH]
models:
  KoBERT: skt/kobert-base-v1
  KoGPT-2: skt/kogpt2-base-v2

training:
  label: grammatical
  split: {test: 0.1}
  epochs: 30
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
  preference: {kind: preference, from: Verb, to: [Noun1, Noun2], where: {epoch: [0, 1, 30]}}
  pretrained_no_bos:
    {kind: preference, from: Verb, to: [Noun1, Noun2], bos: false, where: {model: KoGPT-2, epoch: 0}}
  pretrained_bos:
    {kind: preference, from: Verb, to: [Noun1, Noun2], bos: true, where: {model: KoGPT-2, epoch: 0}}

analyses:
  table_C:
    title: Accuracy at epoch 1 (the paper's table C)
    measure: accuracy
    where: {epoch: 1}
    formula: value ~ model * control * NP1 * NP2 + (1 + model | sentence)
    coding: sum
    simplify: true
    comparisons: [{compare: model, within: [control, NP1, NP2]}]
  table_E:
    title: Accuracy at epochs 1 and 30 (the paper's table E)
    measure: accuracy
    where: {epoch: [1, 30]}
    formula: value ~ model * epoch * control + (1 + model * epoch | sentence)
    coding: sum
    simplify: true
    comparisons: [{compare: epoch, within: [model, control]}]
  table_F:
    title: Attention preference at epoch 1 (the paper's table F)
    measure: preference
    where: {epoch: 1, models_agree: yes}
    formula: value ~ model * control * outcome + (1 + model | sentence)
    coding: sum
    levels: {outcome: [incorrect, correct]}
    simplify: true
    comparisons:
      - {compare: outcome, within: model}
      - {compare: control, within: model}
  table_G:
    title: Attention preference at epoch 30 (the paper's table G)
    measure: preference
    where: {epoch: 30, models_agree: yes}
    formula: value ~ model * control * outcome + (1 + model | sentence)
    coding: sum
    levels: {outcome: [incorrect, correct]}
    simplify: true
    comparisons:
      - {compare: outcome, within: [model, control]}
  attraction:
    title: The other noun's effect on NP1-control accuracy at epoch 30
    measure: accuracy
    test: welch
    where: {epoch: 30, control: NP1}
    comparisons: [{compare: NP2, within: [model, NP1], adjust: none}]  # the paper names no correction

  # The rest is not in the paper. Tables C and E have the by-item test beside each of their own.
  table_F_by_item:
    title: Attention preference at epoch 1, with by-item slopes and tests
    section: Beyond the paper
    alternative_to: table_F
    measure: preference
    where: {epoch: 1, models_agree: yes}
    formula: value ~ model * control * outcome + (1 + model * outcome || item) + (1 | sentence)
    coding: sum
    levels: {outcome: [incorrect, correct]}
    simplify: true
    errors: by_item
  table_G_by_item:
    title: Attention preference at epoch 30, with by-item slopes and tests
    section: Beyond the paper
    alternative_to: table_G
    measure: preference
    where: {epoch: 30, models_agree: yes}
    formula: value ~ model * control * outcome + (1 + model * outcome || item) + (1 | sentence)
    coding: sum
    levels: {outcome: [incorrect, correct]}
    simplify: true
    errors: by_item

figures:
  figure1_accuracy:
    {kind: bars, measure: accuracy, by: [control, epoch, model], where: {epoch: [1, 30]}}
  figure2_preference_epoch_1:
    kind: bars
    measure: preference
    by: [outcome, model]
    where: {epoch: 1, models_agree: yes}
  figure3_preference_epoch_30:
    kind: bars
    measure: preference
    by: [outcome, control, model]
    where: {epoch: 30, models_agree: yes}
  appendix_tokens_to_words: {kind: tokens, measure: preference, where: {epoch: 30}}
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

published:
  source: Kwon & Mun (2025), PACLIC 39
  compare: signs
  note: >
    The sentences and the sample differ from the authors', so the verdicts compare signs and
    patterns, never values. The sign of a term that was not significant in the paper says little.
  results:
    - {analysis: table_C, term: "(Intercept)", estimate: 2.281, se: 0.05, statistic: 45.43}
    - {analysis: table_C, term: "NP1", estimate: 0.153, se: 0.04, statistic: 3.95}
    - {analysis: table_C, term: "NP2", estimate: -0.176, se: 0.05, statistic: -3.51}
    - {analysis: table_C, term: "model", estimate: -0.481, se: 0.04, statistic: -12.86}
    - {analysis: table_C, term: "control", estimate: -0.377, se: 0.04, statistic: -9.86}
    - {analysis: table_C, term: "NP1:NP2", estimate: 0.821, se: 0.04, statistic: 21.16}
    - {analysis: table_C, term: "NP1:model", estimate: 0.176, se: 0.04, statistic: 4.75}
    - {analysis: table_C, term: "NP2:model", estimate: 0.159, se: 0.04, statistic: 4.27}
    - {analysis: table_C, term: "NP1:control", estimate: 0.173, se: 0.04, statistic: 4.53}
    - {analysis: table_C, term: "NP2:control", estimate: -0.249, se: 0.04, statistic: -6.53}
    - {analysis: table_C, term: "model:control", estimate: 0.131, se: 0.04, statistic: 3.52}
    - {analysis: table_C, term: "NP1:NP2:model", estimate: -0.285, se: 0.04, statistic: -7.67}
    - {analysis: table_C, term: "NP1:NP2:control", estimate: 0.446, se: 0.04, statistic: 11.71}
    - {analysis: table_C, term: "NP1:model:control", estimate: 0.223, se: 0.04, statistic: 5.98}
    - {analysis: table_C, term: "NP2:model:control", estimate: -0.067, se: 0.04, statistic: -1.8}
    - {analysis: table_C, term: "NP1:NP2:model:control", estimate: -0.145, se: 0.04, statistic: -3.91}
    - {analysis: table_E, term: "(Intercept)", estimate: 3.807, se: 0.1, statistic: 37.56}
    - {analysis: table_E, term: "epoch", estimate: 0.725, se: 0.08, statistic: 8.76}
    - {analysis: table_E, term: "model", estimate: -2.182, se: 0.1, statistic: -21.8}
    - {analysis: table_E, term: "control", estimate: -0.582, se: 0.05, statistic: -11.46}
    - {analysis: table_E, term: "epoch:model", estimate: -0.905, se: 0.08, statistic: -10.9}
    - {analysis: table_E, term: "epoch:control", estimate: -0.056, se: 0.05, statistic: -1.08}
    - {analysis: table_E, term: "model:control", estimate: 0.321, se: 0.05, statistic: 6.33}
    - {analysis: table_E, term: "epoch:model:control", estimate: 0.127, se: 0.05, statistic: 2.46}
    - {analysis: table_F, term: "(Intercept)", estimate: 35.625, se: 1.66, statistic: 21.41}
    - {analysis: table_F, term: "model", estimate: -41.555, se: 1.12, statistic: -37.2}
    - {analysis: table_F, term: "control", estimate: -1.07, se: 1.66, statistic: -0.64}
    - {analysis: table_F, term: "outcome", estimate: -4.005, se: 1.66, statistic: -2.41}
    - {analysis: table_F, term: "model:control", estimate: 2.881, se: 1.12, statistic: 2.58}
    - {analysis: table_F, term: "model:outcome", estimate: -4.922, se: 1.12, statistic: -4.41}
    - {analysis: table_F, term: "control:outcome", estimate: -2.368, se: 1.66, statistic: -1.42}
    - {analysis: table_F, term: "model:control:outcome", estimate: 0.285, se: 1.12, statistic: 0.26}
    - {analysis: table_G, term: "(Intercept)", estimate: -15.72, se: 3.54, statistic: -4.45}
    - {analysis: table_G, term: "model", estimate: 15.91, se: 2.75, statistic: 5.79}
    - {analysis: table_G, term: "control", estimate: 11.13, se: 3.54, statistic: 3.15}
    - {analysis: table_G, term: "outcome", estimate: -9.81, se: 3.54, statistic: -2.78}
    - {analysis: table_G, term: "model:control", estimate: -12.64, se: 2.75, statistic: -4.6}
    - {analysis: table_G, term: "model:outcome", estimate: 7.24, se: 2.75, statistic: 2.63}
    - {analysis: table_G, term: "control:outcome", estimate: -8.99, se: 3.54, statistic: -2.54}
    - {analysis: table_G, term: "model:control:outcome", estimate: 6.08, se: 2.75, statistic: 2.21}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP1, NP1: H, NP2: H}, sign: negative, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP1, NP1: H, NP2: NH}, sign: positive, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP1, NP1: NH, NP2: H}, sign: negative, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP1, NP1: NH, NP2: NH}, sign: negative, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP2, NP1: H, NP2: H}, sign: negative, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP2, NP1: H, NP2: NH}, sign: negative, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP2, NP1: NH, NP2: H}, sign: negative, significant: true}
    - {analysis: table_C, contrast: [KoBERT, KoGPT-2], within: {control: NP2, NP1: NH, NP2: NH}, sign: negative, significant: true}
    - {analysis: table_E, contrast: [1, 30], within: {model: KoGPT-2, control: NP1}, statistic: -8.21}
    - {analysis: table_E, contrast: [1, 30], within: {model: KoGPT-2, control: NP2}, statistic: -9.95}
    - {analysis: table_E, contrast: [1, 30], within: {model: KoBERT, control: NP1}, statistic: 1.20}
    - {analysis: table_E, contrast: [1, 30], within: {model: KoBERT, control: NP2}, statistic: 4.01}
    - {analysis: table_F, contrast: [incorrect, correct], within: {model: KoBERT}, statistic: -4.45}
    - {analysis: table_F, contrast: [incorrect, correct], within: {model: KoGPT-2}, statistic: 0.45}
    - {analysis: table_F, contrast: [NP1, NP2], within: {model: KoGPT-2}, statistic: -1.97}
    - {analysis: table_F, contrast: [NP1, NP2], within: {model: KoBERT}, statistic: 0.90}
    - {analysis: table_G, contrast: [incorrect, correct], within: {model: KoGPT-2, control: NP1}, statistic: -6.40}
    - {analysis: table_G, contrast: [incorrect, correct], within: {model: KoGPT-2, control: NP2}, statistic: -0.27}
    - {analysis: table_G, contrast: [incorrect, correct], within: {model: KoBERT, control: NP1}, significant: false}
    - {analysis: table_G, contrast: [incorrect, correct], within: {model: KoBERT, control: NP2}, significant: false}
    - {analysis: attraction, contrast: [H, NH], within: {model: KoBERT, NP1: H}, statistic: 5.60}
    - {analysis: attraction, contrast: [H, NH], within: {model: KoGPT-2, NP1: H}, statistic: 10.87}
    - {analysis: attraction, contrast: [H, NH], within: {model: KoBERT, NP1: NH}, statistic: -6.57}
    - {analysis: attraction, contrast: [H, NH], within: {model: KoGPT-2, NP1: NH}, statistic: -14.25}
    - {measure: preference, where: {model: KoBERT, epoch: 1, models_agree: yes}, mean: -1.6}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1}, mean: 81.1, lowest: {control: NP1, NP1: NH, NP2: H}}
    - {measure: preference, where: {model: KoBERT, epoch: 30, models_agree: yes}, mean: 0.95}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30}, mean: 80.8, lowest: {control: NP1, NP1: NH, NP2: H}}
    - {measure: preference, where: {model: KoGPT-2, epoch: 1, models_agree: yes}, mean: 76.8}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1}, mean: 89.7, lowest: {control: NP1, NP1: NH, NP2: H}}
    - {measure: preference, where: {model: KoGPT-2, epoch: 30, models_agree: yes}, mean: -41.9}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30}, mean: 95.1, lowest: {control: NP1, NP1: NH, NP2: H}}
    # Tables B and D
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP1, NP1: H, NP2: H}, mean: 89.1}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP2, NP1: H, NP2: H}, mean: 86.5}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP1, NP1: H, NP2: NH}, mean: 81.3}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP2, NP1: H, NP2: NH}, mean: 76.8}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP1, NP1: NH, NP2: H}, mean: 45.3}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP2, NP1: NH, NP2: H}, mean: 82.8}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP1, NP1: NH, NP2: NH}, mean: 84.2}
    - {measure: accuracy, where: {model: KoBERT, epoch: 1, control: NP2, NP1: NH, NP2: NH}, mean: 84.6}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP1, NP1: H, NP2: H}, mean: 93.0}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP2, NP1: H, NP2: H}, mean: 94.3}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP1, NP1: H, NP2: NH}, mean: 69.5}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP2, NP1: H, NP2: NH}, mean: 92.5}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP1, NP1: NH, NP2: H}, mean: 52.4}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP2, NP1: NH, NP2: H}, mean: 86.6}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP1, NP1: NH, NP2: NH}, mean: 98.4}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 1, control: NP2, NP1: NH, NP2: NH}, mean: 97.0}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP1, NP1: H, NP2: H}, mean: 86.5}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP2, NP1: H, NP2: H}, mean: 86.1}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP1, NP1: H, NP2: NH}, mean: 74.1}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP2, NP1: H, NP2: NH}, mean: 79.2}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP1, NP1: NH, NP2: H}, mean: 61.8}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP2, NP1: NH, NP2: H}, mean: 84.4}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP1, NP1: NH, NP2: NH}, mean: 79.6}
    - {measure: accuracy, where: {model: KoBERT, epoch: 30, control: NP2, NP1: NH, NP2: NH}, mean: 78.5}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP1, NP1: H, NP2: H}, mean: 98.4}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP2, NP1: H, NP2: H}, mean: 98.8}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP1, NP1: H, NP2: NH}, mean: 79.6}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP2, NP1: H, NP2: NH}, mean: 97.1}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP1, NP1: NH, NP2: H}, mean: 72.8}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP2, NP1: NH, NP2: H}, mean: 94.4}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP1, NP1: NH, NP2: NH}, mean: 99.4}
    - {measure: accuracy, where: {model: KoGPT-2, epoch: 30, control: NP2, NP1: NH, NP2: NH}, mean: 97.8}
