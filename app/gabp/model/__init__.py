"""A trained model: what it holds, how it predicts, and how it is saved and exported."""
