# RL-PLS paper, Table 1: MAP on Wiki with SIFT and LDA features, with every method's default search.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: wiki-baselines
repeats: 10
metrics: [map]

datasets:
  wiki: {source: wiki}

methods:
  random: {search: {}}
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
  - source: RL-PLS paper, Table 1
    dataset: wiki
    features: wiki-sift-lda
    metric: map
    scores:
      pls: {image_to_text: 0.207, text_to_image: 0.192, average: 0.199}
      kpls: {image_to_text: 0.26, text_to_image: 0.201, average: 0.231}
      scm: {image_to_text: 0.277, text_to_image: 0.226, average: 0.252}
      gmmfa: {image_to_text: 0.264, text_to_image: 0.231, average: 0.248}
      gmlda: {image_to_text: 0.272, text_to_image: 0.232, average: 0.252}
      lgcfl: {image_to_text: 0.277, text_to_image: 0.229, average: 0.253}
      rlpls: {image_to_text: 0.316, text_to_image: 0.238, average: 0.277}
