# Entries a batch at a time: where they come from, and the stages that need no disk.
