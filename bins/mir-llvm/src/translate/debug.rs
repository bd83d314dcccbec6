//! Converts source locations to debug locations, so that a debugger's backtrace matches the stack
//! trace of an error.

use crate::llvm::{DebugInfoBuilder, Function, Metadata, Module};
use foldhash::HashMap;
use ny_lir::{self as lir, Program, SourceLocId};
use nyrt::metadata::{ProgramMetadata, SourceLocation};
use std::cell::RefCell;

pub struct DebugInfo<'m> {
    builder: DebugInfoBuilder<'m>,
    metadata: &'m ProgramMetadata,
    directory: &'m str,
    /// The scopes of inlined functions, by name and file.
    inlined_scopes: RefCell<HashMap<(u32, u32), Metadata<'m>>>,
}

/// The debug locations of one function.
pub struct FunctionLocations<'u, 'm> {
    info: &'u DebugInfo<'m>,
    name: String,
    file: u32,
    scope: Metadata<'m>,
    cache: HashMap<u32, Metadata<'m>>,
}

impl<'m> DebugInfo<'m> {
    /// `directory` is the base of relative file names.
    pub fn new(
        module: &'m Module,
        program: &'m Program,
        directory: &'m str,
        optimised: bool,
    ) -> Self {
        let metadata = &program.metadata;
        let builder =
            DebugInfoBuilder::new(module, get_file_name(metadata, 0), directory, optimised);
        DebugInfo { builder, metadata, directory, inlined_scopes: RefCell::default() }
    }

    pub fn describe_function(
        &self,
        function: &lir::Function,
        definition: Function<'m>,
    ) -> FunctionLocations<'_, 'm> {
        let source_loc = self.get_source_location(function.source_loc.0);
        let scope = self.builder.create_subprogram(
            &function.name,
            self.create_file(source_loc.file),
            source_loc.line,
            Some(definition),
        );
        FunctionLocations {
            info: self,
            name: function.name.to_string(),
            file: source_loc.file,
            scope,
            cache: HashMap::default(),
        }
    }

    fn get_source_location(&self, index: u32) -> SourceLocation {
        self.metadata.source_locations.get(index as usize).copied().unwrap_or_default()
    }

    fn create_file(&self, index: u32) -> Metadata<'m> {
        self.builder.create_file(get_file_name(self.metadata, index), self.directory)
    }

    fn get_inlined_scope(&self, source_loc: SourceLocation) -> Metadata<'m> {
        *self
            .inlined_scopes
            .borrow_mut()
            .entry((source_loc.function, source_loc.file))
            .or_insert_with(|| {
                self.builder.create_subprogram(
                    &self.metadata.function_names[source_loc.function as usize],
                    self.create_file(source_loc.file),
                    0,
                    None,
                )
            })
    }
}

impl<'m> FunctionLocations<'_, 'm> {
    pub fn get_location(&mut self, source_loc: SourceLocId) -> Metadata<'m> {
        let mut uncached_ids = Vec::new();
        let mut next = source_loc.0;
        while next != SourceLocId::NONE.0 && !self.cache.contains_key(&next) {
            uncached_ids.push(next);
            next = self.info.get_source_location(next).inlined_at;
        }
        let mut caller = self.cache.get(&next).copied();
        for index in uncached_ids.into_iter().rev() {
            let location = self.create_location(self.info.get_source_location(index), caller);
            self.cache.insert(index, location);
            caller = Some(location);
        }
        caller.unwrap_or_else(|| self.create_unknown_location())
    }

    fn create_location(
        &self,
        source_loc: SourceLocation,
        caller: Option<Metadata<'m>>,
    ) -> Metadata<'m> {
        let info = self.info;
        if caller.is_none()
            && source_loc.file == self.file
            && info.metadata.function_names[source_loc.function as usize] == self.name
        {
            return info.builder.create_location(
                source_loc.line,
                source_loc.column,
                self.scope,
                None,
            );
        }
        // A location without a caller was inlined into a synthetic function, which has no line
        // numbers.
        let caller = caller.unwrap_or_else(|| self.create_unknown_location());
        info.builder.create_location(
            source_loc.line,
            source_loc.column,
            info.get_inlined_scope(source_loc),
            Some(caller),
        )
    }

    fn create_unknown_location(&self) -> Metadata<'m> {
        self.info.builder.create_location(0, 0, self.scope, None)
    }
}

fn get_file_name(metadata: &ProgramMetadata, index: u32) -> &str {
    metadata
        .files
        .get(index as usize)
        .map(String::as_str)
        .filter(|name| !name.is_empty())
        .unwrap_or("<mir>")
}
