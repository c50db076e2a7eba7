# Every key of the first release.
title: Digit classifiers
description: Some *small* runs.
site_url: https://you.example/digits/
output: public
rank_by: eval_loss
templates: look
runs:
  - outputs/*
  - path: outputs/lr2e-3-bs32-seed1
    id: baseline
    name: The baseline
    board: main
    tags: [small]
    notes: Trained **first**.
    hyperparameters: {adapter_dim: 16, dropout: 1e-1}
    task: image-classification
    dataset: {type: owner/digits, name: Digits, config: plain, split: validation}
  - path: outputs/lr5e-2-bs32-seed3
    board: main
    ignore_findings: [gradient-spike]
  - path: outputs/lr2e-3-bs8-seed1
    board: false
    metric: accuracy
exclude: [outputs/lr1e-4-*-seed3]
boards:
  main:
    title: Main sweep
    description: Ranked on _F1_.
    metric: eval_f1
    baseline: baseline
metrics:
  eval_f1: {direction: max, label: Macro F1}
ignore_findings: [still-improving]
