"""What is measured on a trained model, and the report that says it."""
