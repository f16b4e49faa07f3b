"""What every model needs: readers, text clean-up, vocabulary, vectors, table I/O and errors."""
