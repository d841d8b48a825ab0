"""What a failing disk does to a file."""

import h5py


def wipe(path, name):
    """Fill the bytes of one dataset with zeros, and its checksums too."""
    with h5py.File(path) as file:
        data = file[name].id
        spans = [(data.get_offset(), data.get_storage_size())]
        if file[name].chunks:
            chunks = map(data.get_chunk_info, range(data.get_num_chunks()))
            spans = [(chunk.byte_offset, chunk.size) for chunk in chunks]
    with path.open("r+b") as raw:
        for start, size in spans:
            raw.seek(start)
            raw.write(bytes(size))
