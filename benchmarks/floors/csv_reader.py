"""The floor for a file of predictions: parse its rows, and do nothing with them."""

import csv
import sys

with open(sys.argv[1], encoding="utf-8", newline="") as table:
    for _row in csv.reader(table):
        pass
