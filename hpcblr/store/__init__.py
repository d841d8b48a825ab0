"""The HDF5 formats, and writes that cannot damage them."""
