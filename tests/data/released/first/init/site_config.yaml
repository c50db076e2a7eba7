# Build the site with `trainer-report build`, or preview it with `trainer-report serve`.
# Every key but `runs` is optional, and paths are relative to this file.
title: "ini"
# description: Some *Markdown* for the top of the leaderboard.

# Where the site is published, for links from model cards and for link previews.
# site_url: https://you.github.io/repo/
output: output

# State files, run folders, folders of runs, patterns or URLs. New runs in a folder are picked up.
runs:
  - "outputs"
  # To say more about one run, list it as well:
  # - path: "outputs/cut"
  #   name: A name for readers
  #   tags: [baseline]
  #   notes: Some *Markdown*.
  #   task: text-classification    # these two feed a model card's model-index
  #   dataset: {type: owner/dataset, name: A dataset, split: validation}

# exclude: ["**/debug-*"]

# Runs with the same metric and evaluation size are ranked together. To rank all on one metric instead:
# rank_by: "eval_accuracy"

# For a metric whose name doesn't tell which way is better:
# metrics:
#   eval_my_metric: {direction: min, label: My metric}

# ignore_findings: [plateau]
