//! Reads and writes that are ordered with respect to the program's buffered output.

use crate::output;
use ny_os::Blocking;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;

/// An unbuffered file, pipe or terminal.
pub struct Stream<T> {
    handle: Blocking<T>,
    /// Whether standard output is flushed before each system call. A read may wait for a process
    /// that waits for that output, and a write may have the same destination.
    pub flushes_stdout: bool,
}

impl<T> Stream<T> {
    pub fn new(handle: T, flushes_stdout: bool) -> Stream<T> {
        Stream { handle: Blocking(handle), flushes_stdout }
    }

    pub fn into_inner(self) -> T {
        self.handle.0
    }

    fn prepare_handle(&mut self) -> &mut Blocking<T> {
        if self.flushes_stdout {
            output::flush();
        } else {
            output::flush_files();
        }
        &mut self.handle
    }
}

impl<T: Read + AsFd> Read for Stream<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.prepare_handle().read(buffer)
    }

    fn read_to_end(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        self.prepare_handle().read_to_end(buffer)
    }
}

impl<T: Write + AsFd> Write for Stream<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.prepare_handle().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.handle.flush()
    }
}

impl<T: Seek> Seek for Stream<T> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.handle.0.seek(position)
    }
}
