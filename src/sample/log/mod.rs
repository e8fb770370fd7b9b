//! Reading records: ages and the offsets log.
