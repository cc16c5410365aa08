# GCDL paper, Figure 7: SVM accuracy on Multiple Features, over the 20 ordered pairs of five views. The data is bundled.
# Ten pairs × ten splits make 100 searches a method, which take about twelve core hours.
# Each method runs as published, and again as `name+` with our additions open to the search.
name: mfeat
repeats: 10
metrics: [svm_accuracy]

datasets:
  mfeat: {source: mfeat}

methods:
  ctsvm: {published: true}
  ctsvm+: {use: ctsvm}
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
  posterior: {search: {}}   # it tunes its classifiers itself, by leave-one-out

published:
  - source: GCDL paper, Figure 7 (the averages in its text)
    dataset: mfeat
    features: mfeat
    metric: svm_accuracy
    scores:
      ctsvm: {average: 0.8216}
      rkctsvm: {average: 0.7676}
      ccca: {average: 0.7946}
      cdl: {average: 0.8022}
      slim2: {average: 0.7944}
      gcdl1: {average: 0.8172}
      gcdl2: {average: 0.8146}
