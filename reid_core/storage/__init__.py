"""What users keep: model files and galleries. Every later release must open them."""
