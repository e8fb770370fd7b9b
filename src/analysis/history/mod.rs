//! A bounded series of samples.
