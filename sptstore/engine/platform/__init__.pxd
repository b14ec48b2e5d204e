# Every line that knows an operating system, a CPU or a compiler.
