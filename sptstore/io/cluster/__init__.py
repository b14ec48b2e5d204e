"""Conversion on Dask."""
