# Each sketch should find the one photo that it was drawn from, on HOG features. For the data, see: xmsearch datasets
name: qmul
repeats: 10
metrics: [mrr, rank1, recall@10]
search: {each_repeat: true}   # the split is fixed, so the runs differ mainly in their searches

datasets:
  shoes: {source: qmul, subset: shoes}
  chairs: {source: qmul, subset: chairs}

methods:
  plain: {use: cosine, search: {}}   # no training, and no preprocessing
  cosine: {}
  cca: {}
  procrustes: {}
  auto: {}
