//! Reading retention settings and open transactions.
