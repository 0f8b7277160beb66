"""What the tasks that write text from an input have in common, apart from PyTorch."""
