"""Score recipes, models and anyone's embeddings."""
