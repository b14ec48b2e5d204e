# What a tensor is: level types, layouts, levels, and entries as columns.
