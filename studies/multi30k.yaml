# Each sentence should find its translation among 1,000, on TF-IDF features. Settings are chosen on the data's own
# validation set. For the data, see: xmsearch datasets
name: multi30k
repeats: 1
metrics: [recall@1, recall@5, mrr]

datasets:
  multi30k: {source: multi30k}

methods:
  cca: {trials: 2}   # one training tries many ridges and component counts
