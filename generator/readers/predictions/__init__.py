"""Read files with a row for each example. They are imported only for a run that has such a file.

`tables` reads people's own layouts, `harness` lm-evaluation-harness's samples, and `completions` what TRL logs.
"""
