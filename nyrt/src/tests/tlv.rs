//! The plugin message format.

use super::Random;
use crate::plugin::tlv::{self, DecodeError, Entry};

const ENTRIES: &[Entry] = &[
    Entry::Void,
    Entry::Bool(true),
    Entry::Int(i64::MIN),
    Entry::Float(-0.5),
    Entry::Text("猫"),
    Entry::Bytes(&[0, 255]),
    Entry::Handle { type_id: 7, instance: u32::MAX },
];

fn encode_message(entries: &[Entry]) -> Vec<u8> {
    let mut message = tlv::encode_header(entries.len() as u16).to_vec();
    for &entry in entries {
        tlv::encode_entry(&mut message, entry);
    }
    message
}

#[test]
fn entries_round_trip() {
    let all = encode_message(ENTRIES);
    let decoded: Result<Vec<_>, _> = tlv::decode_arguments(&all).unwrap().collect();
    assert_eq!(decoded.unwrap(), ENTRIES);
    let long = "x".repeat(70_000);
    for &entry in ENTRIES.iter().chain(&[Entry::Text(&long)]) {
        assert_eq!(tlv::decode_reply(&encode_message(&[entry])), Ok(entry));
    }
    assert_eq!(encode_message(&[Entry::Int(-3)]), tlv::encode_int_message(-3));
}

#[test]
fn replies_decode_with_abi_layout() {
    let reply = tlv::decode_reply;
    assert_eq!(reply(&[1, 0, 1, 0, 2, 0, 4, 0, 255, 255, 255, 255]), Ok(Entry::Int(-1)));
    assert_eq!(reply(&[1, 0, 1, 0, 4, 0, 4, 0, 0, 0, 0, 63]), Ok(Entry::Float(0.5)));
    assert_eq!(reply(&[1, 0, 0, 0]), Ok(Entry::Void));
    assert_eq!(reply(&[2, 0, 0, 0]), Err(DecodeError::Version(2)));
    assert_eq!(reply(&[1, 0, 1, 0, 3]), Err(DecodeError::Truncated));
    assert_eq!(reply(&[1, 0, 1, 0, 6, 0, 1, 0, 255]), Err(DecodeError::NotUtf8));
    assert_eq!(reply(&[1, 0, 1, 0, 3, 0, 1, 0, 0]), Err(DecodeError::Entry { tag: 3, size: 1 }));
    assert_eq!(tlv::decode_birth(&[1, 0, 0, 0]), Ok(1));
    assert_eq!(tlv::decode_birth(&encode_message(&ENTRIES[6..])), Ok(u32::MAX));
    assert_eq!(tlv::decode_birth(&tlv::encode_int_message(1)), Err(DecodeError::NotAnInstance));
}

#[test]
fn corrupted_reply_is_rejected_or_round_trips() {
    let mut random = Random(1);
    for _ in 0..20_000 {
        let mut bytes = encode_message(&[random.choose_item(ENTRIES)]);
        let index = random.next_below(bytes.len());
        bytes[index] = random.next_below(12) as u8;
        bytes.resize(bytes.len() + 1 - random.next_below(3), 0);
        if let Ok(entry) = tlv::decode_reply(&bytes) {
            let written = encode_message(&[entry]);
            assert_eq!(
                tlv::decode_reply(&written).map(|again| encode_message(&[again])),
                Ok(written)
            );
        }
    }
}
