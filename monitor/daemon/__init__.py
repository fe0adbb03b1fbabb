"""`foreshock run`: live inputs, the watermark that closes windows, metrics and logs."""
