"""The model file, and running its graphs without PyTorch."""
