# Taking a part of a tensor: from memory, from a file's arrays, or from batches of entries.
