"""Speed, memory and accuracy. Run `./run benchmarks --help`."""
