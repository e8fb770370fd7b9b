//! Requests for quotas, and the empty ones that probe them.
