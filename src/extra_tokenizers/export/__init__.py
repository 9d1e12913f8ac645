"""`extra-tokenizers export`: a folder that other runtimes take for a plain BERT."""
