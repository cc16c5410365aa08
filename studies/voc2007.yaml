# RL-PLS paper, Table 3: MAP on the single-label images of Pascal VOC2007. See: xmsearch datasets
# Each method runs as published, and again as `name+` with our additions open to the search.
name: voc2007
repeats: 10
metrics: [map]
search: {trials: 40, folds: 3}

datasets:
  voc2007: {source: voc2007}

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
  rlpls: {published: true, params: {n_gaussians: 3}}
  rlpls+: {use: rlpls}
  posterior: {}

published:
  - source: RL-PLS paper, Table 3
    dataset: voc2007
    features: voc2007
    metric: map
    scores:
      pls: {image_to_text: 0.32, text_to_image: 0.251, average: 0.286}
      kpls: {image_to_text: 0.347, text_to_image: 0.266, average: 0.307}
      scm: {image_to_text: 0.392, text_to_image: 0.28, average: 0.336}
      gmmfa: {image_to_text: 0.343, text_to_image: 0.28, average: 0.311}
      gmlda: {image_to_text: 0.342, text_to_image: 0.278, average: 0.31}
      lgcfl: {image_to_text: 0.401, text_to_image: 0.32, average: 0.36}
      rlpls: {image_to_text: 0.429, text_to_image: 0.358, average: 0.393}
