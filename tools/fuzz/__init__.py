"""Coverage-guided fuzzing: one Cython module for each target, on libFuzzer."""
