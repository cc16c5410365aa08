# GCDL's three forms and RL-PLS on Wiki's published features. Get them with: xmsearch datasets fetch wiki
name: wiki
repeats: 10
metrics: [map]

datasets:
  wiki: {source: wiki}

methods:
  gcdl: {}
  gcdl1: {}
  gcdl2: {}
  rlpls: {}
  auto: {}

published:
  - source: RL-PLS paper, Table 1
    dataset: wiki
    features: wiki-sift-lda
    metric: map
    scores:
      rlpls: {image_to_text: 0.316, text_to_image: 0.238, average: 0.277}
