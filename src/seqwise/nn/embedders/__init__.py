"""The first stage of a network: from a featurizer's arrays to a vector for each step."""
