# The keys that the second release added, and two runs of one name.
site_url: https://you.example/digits/
pages: notes/*.md
static: files
runs:
  - roberta/*
  - bert/*
  - path: small
    prefix: tiny
    images: "*.svg"
    results: bench/*.json
