"""The parts that every HTML page shares. A page is one file, which works offline."""
