"""Self-contained ONNX files, for runtimes that know nothing of Seqwise."""
