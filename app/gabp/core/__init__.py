"""The numerics: NumPy arrays in, arrays out. Nothing here reads, writes or validates."""
