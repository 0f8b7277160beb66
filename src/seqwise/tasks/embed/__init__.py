"""Word vectors: word2vec, GloVe and the neural probabilistic language model."""
