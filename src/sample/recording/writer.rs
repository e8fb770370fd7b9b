//! Writing a recording.

use std::io::{self, Write};

use zstd::stream::write::Encoder;

use super::{FORMAT, Header, MAX_LINE_BYTES, VERSION, WINDOW_LOG, checksum};
use crate::model::Snapshot;

pub struct Recorder<W: Write> {
    encoder: Encoder<'static, W>,
    line: Vec<u8>,
}

impl<W: Write> Recorder<W> {
    pub fn new(output: W) -> io::Result<Self> {
        let mut encoder = Encoder::new(output, 3)?;
        encoder.window_log(WINDOW_LOG)?;
        encoder.long_distance_matching(true)?;
        serde_json::to_writer(
            &mut encoder,
            &Header { format: FORMAT.to_owned(), version: VERSION },
        )?;
        encoder.write_all(b"\n")?;
        encoder.flush()?;
        Ok(Self { encoder, line: Vec::new() })
    }

    pub fn append(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, snapshot)?;
        self.line.extend(checksum(&self.line).bytes());
        if self.line.len() > MAX_LINE_BYTES {
            return Err(io::Error::other(
                "a sample is over the limit of 256 MiB; record fewer groups",
            ));
        }
        self.encoder.write_all(&self.line)?;
        self.encoder.flush()
    }

    pub fn finish(self) -> io::Result<W> {
        self.encoder.finish()
    }
}
