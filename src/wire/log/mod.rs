//! Fetching, record batches and the records of `__consumer_offsets`.
