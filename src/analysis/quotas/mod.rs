//! Which quota applies, and whether it bites.
