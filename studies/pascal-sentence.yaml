# Photos and captions from the raw files, by class and by item. It needs the `deep` extra, and downloads two models.
# For the data, see: xmsearch datasets
name: pascal-sentence
repeats: 3
metrics: [map, recall@1, recall@5, median_rank]
search: {trials: 8, folds: 1}

datasets:
  by-class:  # a query should find its class; a photo's captions are averaged into one text
    source: pascal-sentence
    encoder: &encoders
      image: "facebook/dinov2-small#cls+mean"  # the class token and the mean patch
      text: sentence-transformers/all-MiniLM-L6-v2
    pool: true
  by-item:  # a caption should find its own photo among 200, and a photo its own captions
    source: pascal-sentence
    encoder: *encoders
    relevant: item

methods:
  gcdl1: {}
  rlpls: {}
  cca: {}
  procrustes: {}
  csa: {}
  asif: {}
  cmfh: {}
  dcca: {}
  infonce: {datasets: by-class}
  infonce-pairs: {use: infonce, params: {supervised: false, head: linear}, datasets: by-item}
  # These learn classes, and little else.
  logistic: {datasets: by-class}
  posterior: {datasets: by-class}
  dlfh: {datasets: by-class}
  dscmr: {datasets: by-class}
  auto: {trials: 24}  # three times the others' budget

# Not comparable: the features differ from ours, the split is not public, and 200 test pairs give about ±0.04.
published:
  - source: FUME paper (CVPR 2025)
    dataset: by-class
    features: VGG and word2vec
    metric: map
    scores:
      ACMR: {average: 0.627}
      dscmr: {average: 0.681}
      SDML: {average: 0.684}
      RONO: {average: 0.706}
      FUME: {average: 0.723}
