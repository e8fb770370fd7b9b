//! The same facts through librdkafka.
