//! Any plugin message is rejected, or decodes to entries that round-trip through the encoder.

#![no_main]

use nyrt::plugin::tlv::{self, Entry};

/// Entries are compared by their encoding, because a NaN is not equal to itself.
fn encode_reply(entry: Entry) -> Vec<u8> {
    let mut message = tlv::encode_header(1).to_vec();
    tlv::encode_entry(&mut message, entry);
    message
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = tlv::decode_birth(bytes);
    let arguments = tlv::decode_arguments(bytes).into_iter().flatten().map_while(Result::ok);
    for entry in arguments.chain(tlv::decode_reply(bytes)) {
        let message = encode_reply(entry);
        assert_eq!(encode_reply(tlv::decode_reply(&message).unwrap()), message);
    }
});
