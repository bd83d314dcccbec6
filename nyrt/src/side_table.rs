//! Hash maps with a fixed seed.

use foldhash::fast::FixedState;
use std::collections::HashMap;

/// A map whose keys programs cannot choose freely, such as addresses, so it needs no random seed.
pub type SideTable<K, V> = HashMap<K, V, FixedState>;
