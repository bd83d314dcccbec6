//! Reads messages from an input that arrives in parts. The fuzz target `http` also uses this module.

use std::io::{self, Read};

use ny_http::{Head, MessageError, MessageKind, MessageReader};

const MAX_BODY_BYTES: usize = 1000;

struct SplitReader<'a> {
    input: &'a [u8],
    read_size: usize,
}

impl Read for SplitReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.input).take(self.read_size as u64).read(buffer)
    }
}

/// Returns the messages in `input`, and the error that follows them.
pub fn read_messages(
    kind: MessageKind,
    input: &[u8],
    read_size: usize,
) -> (Vec<(Head, Vec<u8>)>, Option<MessageError>) {
    let (mut reader, mut messages) =
        (MessageReader::new(SplitReader { input, read_size }), Vec::new());
    let mut read_all = || {
        while let Some(head) = reader.read_head(kind)? {
            let body = reader.read_body(head.get_body_length()?, MAX_BODY_BYTES)?;
            messages.push((head, body));
        }
        Ok(())
    };
    let error = read_all().err();
    (messages, error)
}
