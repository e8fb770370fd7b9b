//! Reading quotas, metrics and probes.
