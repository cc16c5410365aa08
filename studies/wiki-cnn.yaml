# RL-PLS paper, Table 2: MAP on Wiki with CNN image features (fc7, 4096 columns, training rows first).
# You bring the features: run it in the folder that holds the files named below, or copy it and edit them.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: wiki-cnn
repeats: 10
metrics: [map]
search: {trials: 40, folds: 3}

datasets:
  wiki: {source: wiki, views: {image: wiki_cnn.npy}}

methods:
  pls: {published: true}
  pls+: {use: pls}
  kpls: {published: true}
  kpls+: {use: kpls}
  scm: {published: true}
  scm+: {use: scm}
  gmmfa: {published: true}
  gmmfa+: {use: gmmfa}
  gmlda: {published: true}
  gmlda+: {use: gmlda}
  lgcfl: {published: true}
  lgcfl+: {use: lgcfl}
  rlpls: {published: true}
  rlpls+: {use: rlpls}
  posterior: {}

published:
  - source: RL-PLS paper, Table 2
    dataset: wiki
    features: wiki-cnn-lda
    metric: map
    scores:
      pls: {image_to_text: 0.302, text_to_image: 0.272, average: 0.287}
      kpls: {image_to_text: 0.374, text_to_image: 0.322, average: 0.348}
      scm: {image_to_text: 0.381, text_to_image: 0.331, average: 0.356}
      gmmfa: {image_to_text: 0.373, text_to_image: 0.34, average: 0.357}
      gmlda: {image_to_text: 0.372, text_to_image: 0.338, average: 0.355}
      lgcfl: {image_to_text: 0.399, text_to_image: 0.351, average: 0.375}
      rlpls: {image_to_text: 0.425, text_to_image: 0.363, average: 0.394}
