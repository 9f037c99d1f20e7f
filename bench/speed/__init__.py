"""Training and inference speed, beside the fastest other libraries and the machine's limit."""
