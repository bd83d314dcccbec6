//! The error for an invalid module, and its location.

use std::fmt;

use crate::mir::BlockId;

/// The reason that a module is invalid. It is displayed with the ids and indices of the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub(crate) message: String,
    /// The name of the function that contains the error, and the indices within the module.
    pub(crate) location: Option<(Box<str>, IrIndices)>,
    /// The JSON path, if `location` does not determine it.
    json_path: Option<String>,
}

/// The indices of a function, and optionally of a block and an instruction in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct IrIndices {
    pub function: usize,
    pub block: Option<(usize, BlockId)>,
    /// Counts the phis, then the instructions, then the terminator.
    pub instruction: Option<usize>,
}

impl IrIndices {
    fn to_json_path(self) -> String {
        let mut path = format!("$.functions[{}]", self.function);
        path.extend(self.block.map(|(index, _)| format!(".blocks[{index}]")));
        path.extend(self.instruction.map(|index| format!(".instructions[{index}]")));
        path
    }
}

/// A function, block or instruction at which to report an error.
#[derive(Clone, Copy)]
pub(crate) struct IrLocation<'a> {
    function_name: &'a str,
    indices: IrIndices,
}

impl<'a> IrLocation<'a> {
    pub fn for_function(index: usize, function_name: &'a str) -> Self {
        let indices = IrIndices { function: index, block: None, instruction: None };
        Self { function_name, indices }
    }

    pub fn with_block(mut self, index: usize, id: BlockId) -> Self {
        self.indices.block = Some((index, id));
        self
    }

    pub fn with_instruction(mut self, index: usize) -> Self {
        self.indices.instruction = Some(index);
        self
    }

    #[cold]
    pub fn into_error(self, message: impl Into<String>) -> Error {
        let location = Some((self.function_name.into(), self.indices));
        Error { message: message.into(), location, json_path: None }
    }
}

impl Error {
    #[cold]
    pub(crate) fn at_path(json_path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { message: message.into(), location: None, json_path: Some(json_path.into()) }
    }

    pub(crate) fn with_json_path(self, json_path: String) -> Self {
        Self { json_path: Some(json_path), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        let mut json_path = self.json_path.clone();
        if let Some((function_name, indices)) = &self.location {
            write!(f, "\n  in function `{function_name}`")?;
            indices.block.map_or(Ok(()), |(_, id)| write!(f, ", block {}", id.0))?;
            indices.instruction.map_or(Ok(()), |index| write!(f, ", instruction {index}"))?;
            json_path.get_or_insert_with(|| indices.to_json_path());
        }
        json_path.map_or(Ok(()), |path| write!(f, "\n  at {path}"))
    }
}

impl std::error::Error for Error {}
