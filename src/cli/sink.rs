//! A file that keeps its first error to itself, and takes a large output on a second thread.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

/// The kernel takes as long to store 100,000 rows as we take to format them, so past this many
/// bytes the two go on side by side.
const LARGE_BYTES: usize = 2 << 20;
const WAITING_CHUNKS: usize = 4;

pub struct Sink {
    file: io::Result<File>,
    unflushed: usize,
    helper: Option<Helper>,
}

struct Helper {
    chunks: SyncSender<Vec<u8>>,
    thread: JoinHandle<io::Result<()>>,
}

impl Sink {
    pub fn new(file: io::Result<File>) -> Self {
        Self { file, unflushed: 0, helper: None }
    }

    /// What has lost data, up to the last flush.
    pub fn error(&self) -> Option<&io::Error> {
        self.file.as_ref().err()
    }
}

impl Helper {
    fn start(file: &File) -> io::Result<Self> {
        let (mut file, (chunks, waiting)) = (file.try_clone()?, sync_channel(WAITING_CHUNKS));
        let write = move || waiting.iter().try_for_each(|chunk: Vec<u8>| file.write_all(&chunk));
        Ok(Self { chunks, thread: thread::Builder::new().spawn(write)? })
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Ok(file) = &mut self.file else { return Ok(bytes.len()) };
        if self.unflushed > LARGE_BYTES && self.helper.is_none() {
            self.helper = Helper::start(file).ok();
        }
        self.unflushed += bytes.len();
        if let Some(helper) = &self.helper {
            // If it has stopped, the next flush learns why.
            drop(helper.chunks.send(bytes.to_vec()));
        } else if let Err(error) = file.write_all(bytes) {
            self.file = Err(error);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unflushed = 0;
        if let Some(Helper { chunks, thread }) = self.helper.take() {
            drop(chunks);
            if let Err(error) = thread.join().expect("writing does not panic") {
                self.file = Err(error);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::fd::OwnedFd;

    use super::*;

    /// Two large outputs in a row, to a reader that leaves after `read` bytes.
    fn piped(data: &[u8], read: usize) -> (Vec<u8>, Option<io::ErrorKind>) {
        let (reader, writer) = io::pipe().unwrap();
        let reader = thread::spawn(move || {
            let mut bytes = Vec::new();
            reader.take(read as u64).read_to_end(&mut bytes).map(|_| bytes).unwrap()
        });
        let mut sink = Sink::new(Ok(OwnedFd::from(writer).into()));
        for output in data.chunks(data.len() / 2) {
            output.chunks(100_003).for_each(|chunk| sink.write_all(chunk).unwrap());
            sink.flush().unwrap();
        }
        (reader.join().unwrap(), sink.error().map(io::Error::kind))
    }

    #[test]
    fn a_large_output_keeps_its_order_and_a_late_error_is_told() {
        let mut data = vec![0; 4 * LARGE_BYTES];
        fastrand::Rng::with_seed(1).fill(&mut data);
        assert!(piped(&data, data.len()) == (data.clone(), None));
        assert_eq!(piped(&data, data.len() * 7 / 8).1, Some(io::ErrorKind::BrokenPipe));
    }
}
