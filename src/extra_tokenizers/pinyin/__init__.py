"""From Chinese text to readings and their ids. NumPy only: nothing here imports transformers."""
