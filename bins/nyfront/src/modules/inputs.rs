//! Loads the inputs of the REPL, each as one file.
//!
//! Invariant: adding an input only appends files, so every earlier file keeps its id.

use foldhash::HashMap;

use super::{FileId, ModuleGraph, ModuleLoader, ROOT, SourceModule};

pub struct InputFiles {
    /// In ascending order, and not empty.
    pub files: Vec<FileId>,
}

impl InputFiles {
    /// Returns the input that is about to run. Every later file is one that it imports first.
    pub fn get_current(&self) -> FileId {
        self.files.last().copied().unwrap_or(ROOT)
    }
}

impl ModuleGraph<'_> {
    pub fn is_input(&self, file: FileId) -> bool {
        self.inputs.as_ref().is_some_and(|inputs| inputs.files.binary_search(&file).is_ok())
    }
}

impl<'a> ModuleLoader<'_, 'a> {
    /// Returns the graph of an empty root, `inputs` and their imports.
    pub fn load_inputs(&mut self, inputs: Vec<SourceModule<'a>>) -> ModuleGraph<'a> {
        let root = self.parse_module("<repl>".into(), None);
        let mut graph = ModuleGraph { files: vec![root], load_order: vec![ROOT], inputs: None };
        let (mut files, mut files_by_path) = (Vec::new(), HashMap::default());
        for input in inputs {
            let file = graph.files.len();
            files.push(file);
            graph.files.push(input);
            self.load_transitive_imports(&mut graph, &mut files_by_path, file);
        }
        ModuleGraph { inputs: Some(InputFiles { files }), ..graph }
    }
}
