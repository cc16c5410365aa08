# What each encoder is worth on Pascal Sentence, and `auto` with a choice of them. It needs the `deep` extra, and
# downloads three models. For the data, see: xmsearch datasets
name: pascal-encoders
repeats: 10
metrics: [map]

datasets:
  by-class:
    source: pascal-sentence
    encoder:
      image: [facebook/dinov2-small, google/siglip-base-patch16-224]
      text: [sentence-transformers/all-MiniLM-L6-v2, google/siglip-base-patch16-224]
    pool: true

methods:
  auto: {}
  siglip: {use: cosine, search: {}, params: {preprocess.encoder: google/siglip-base-patch16-224}}
