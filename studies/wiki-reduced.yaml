# GCDL paper, Table V: SVM accuracy on Reduced Wiki, 5 classes × 100.
# The paper's "Image to Text" trains on images and classifies texts. Texts are then the queries: text_to_image here.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: wiki-reduced
repeats: 10
metrics: [svm_accuracy, svm_rbf_accuracy]
search: {trials: 12, folds: 2}

datasets:
  reduced: {source: wiki-reduced}

methods:
  cca: {published: true}
  cca+: {use: cca}
  ctsvm: {published: true}
  ctsvm+: {use: ctsvm}
  rkcca: {published: true}
  rkcca+: {use: rkcca}
  rkctsvm: {published: true}
  rkctsvm+: {use: rkctsvm}
  ccca: {published: true}
  ccca+: {use: ccca}
  cdl: {published: true}
  cdl+: {use: cdl}
  slim2: {published: true}
  slim2+: {use: slim2}
  gcdl1: {published: true}
  gcdl1+: {use: gcdl1}
  gcdl2: {published: true}
  gcdl2+: {use: gcdl2}
  posterior: {}

published:
  - source: GCDL paper, Table V
    dataset: reduced
    features: wiki-reduced
    metric: svm_accuracy
    scores:
      cca: {text_to_image: 0.87, image_to_text: 0.4475}
      ctsvm: {text_to_image: 0.895, image_to_text: 0.445}
      rkcca: {text_to_image: 0.8225, image_to_text: 0.49}
      rkctsvm: {text_to_image: 0.82, image_to_text: 0.4975}
      ccca: {text_to_image: 0.905, image_to_text: 0.5171}
      cdl: {text_to_image: 0.8141, image_to_text: 0.4626}
      slim2: {text_to_image: 0.9151, image_to_text: 0.4303}
      gcdl1: {text_to_image: 0.9171, image_to_text: 0.5454}
      gcdl2: {text_to_image: 0.903, image_to_text: 0.5373}
  - source: GCDL paper, Table V (non-linear SVM)
    dataset: reduced
    features: wiki-reduced
    metric: svm_rbf_accuracy
    scores:
      cca: {text_to_image: 0.865, image_to_text: 0.435}
