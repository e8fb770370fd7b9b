//! Lag, rates and verdicts for one moment. Every front end starts here.
