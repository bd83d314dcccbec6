//! Expresses NIR's memory regions as LLVM's type-based alias analysis (TBAA) tree.
//!
//! A runtime call is tagged with the region that it may write;
//! [`super::hints::OptimiserHint::ReadBarrier`] separately states that it may read any memory.

use crate::llvm::{Metadata, Module};
use foldhash::HashMap;
use ny_native::ir::MemoryRegion;
use std::cell::RefCell;

pub struct TbaaTree<'m> {
    module: &'m Module,
    /// The type node and the access tag of each node created so far.
    cache: RefCell<HashMap<MemoryRegion, (Metadata<'m>, Metadata<'m>)>>,
}

impl<'m> TbaaTree<'m> {
    pub fn new(module: &'m Module) -> Self {
        TbaaTree { module, cache: RefCell::default() }
    }

    pub fn get_access_tag(&self, region: MemoryRegion) -> Metadata<'m> {
        self.get_or_create_nodes(region).1
    }

    fn get_or_create_nodes(&self, region: MemoryRegion) -> (Metadata<'m>, Metadata<'m>) {
        if let Some(&nodes) = self.cache.borrow().get(&region) {
            return nodes;
        }
        let module = self.module;
        let parent = match region.parent() {
            Some(parent) => self.get_or_create_nodes(parent).0,
            None => module.create_metadata_node(&[module.create_string_metadata("Nyash")]),
        };
        let offset = module.create_value_metadata(module.int_type(64).const_zero());
        let ty = module.create_metadata_node(&[
            module.create_string_metadata(&format!("{region:?}")),
            parent,
            offset,
        ]);
        let nodes = (ty, module.create_metadata_node(&[ty, ty, offset]));
        self.cache.borrow_mut().insert(region, nodes);
        nodes
    }
}
