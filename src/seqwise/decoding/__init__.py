"""From a network's scores to answers: beam search, sampling, CTC, the CRF and language-model fusion."""
