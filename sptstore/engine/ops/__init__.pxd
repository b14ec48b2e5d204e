# What is done with finished tensors: selecting, joining, comparing and mirroring.
