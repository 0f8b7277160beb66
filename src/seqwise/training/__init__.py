"""The training loop that every task shares. It knows nothing of PyTorch."""
