# The example site. Build it with `python -m generator build`; docs/configuration.md has every key.
# Only `runs` is required, and paths are relative to this file.
title: Example training runs
description: >
  Real training runs: a small sweep, some with predictions or completions, some that left only a notebook, event files
  or a W&B folder, and five that other people published.

# Set this to where the site is published, for links from model cards and for link previews.
# site_url: https://you.github.io/trainer-report/

pages: [examples/notes/digits-sweep.md]

runs:
  # A folder of runs. They would form a board by themselves; naming it lets `boards` give it a title.
  - path: examples/digits-sweep
    board: digits
    tags: [vision]
    task: image-classification

  # Predictions and completions in a run's folder are found by themselves. Their text is published only on request.
  - path: examples/support-tickets
    prefix: tickets
    board: tickets
    tags: [language]
    task: text-classification
    show_examples: true

  - path: examples/sums-grpo
    id: sums-grpo
    name: Sums, with GRPO
    tags: [language]
    notes: Twenty steps of GRPO on a tiny language model, with one reward for the right sum and one for its form.
    show_examples: true

  # A run needs no trainer_state.json. These are read from what else they left.
  - path: examples/digits-notebook.ipynb
    name: Digits, from a notebook
    tags: [vision]
    notes: Trained in Jupyter with early stopping. All that is left of it is the progress table in the saved notebook.

  - path: examples/digits-events
    name: Digits, from event files
    tags: [vision]
    notes: The job was killed, and only its TensorBoard event file was kept. That has the settings and each row's time.

  - path: examples/keras-digits
    id: keras-digits
    name: Digits, with Keras
    board: false # it holds out other images than the notebook above
    tags: [vision]
    notes: A small Keras model, read from what `fit` and `evaluate` printed in a notebook.

  - path: examples/wandb-digits
    id: wandb-digits
    name: Digits, from W&B
    tags: [vision]
    notes: Read from the folder that W&B wrote offline, with no account and no server.

  # These five share no task or data, so none is ranked against another.
  - path: examples/mms-1b-bemba
    name: MMS 1B, Bemba
    tags: [speech]
    task: automatic-speech-recognition
    notes: >
      Speech recognition for Bemba, with early stopping on the evaluation loss. It evaluated every 100 steps but
      saved every 400, so **three evaluations in four have no checkpoint**.

  - path: examples/resnet50
    name: ResNet-50
    tags: [vision]
    notes: An image classifier, from a checkpoint taken *very* early in a plan of 100 epochs.

  - path: examples/qwen2-7b-math-coder
    name: Qwen2 7B, maths and code
    tags: [language]
    notes: A language model fine-tuned for maths and code. Nearly all of the fall in loss comes in the first 100 steps.

  - path: examples/kanye-west
    name: Kanye West
    tags: [language]
    notes: One epoch of language modelling, evaluated once at the end.

  - path: examples/urd-arab-10mb
    name: Urdu, 10 MB
    tags: [language]
    notes: A language model for Urdu in Arabic script. Its log also has token counts, so try **tokens** on the x axis.

boards:
  digits:
    title: Digits sweep
    description: A tiny ViT on the UCI handwritten digits. Four settings, three seeds each.
  tickets:
    title: Support tickets
    description: A tiny BERT that sorts synthetic tickets into four classes. Both runs predicted the same 400 examples.
    baseline: tickets-lr2e-3
