"""Files: paths and streams, compression, progress, and the table of formats. Private."""
