//! Reads the exported symbols of a static plugin library.

use object::read::archive::ArchiveFile;
use std::path::{Path, PathBuf};

const TYPEBOX_PREFIX: &str = "nyash_typebox_";
const INIT_SYMBOL: &str = "nyash_plugin_init";
const SHUTDOWN_SYMBOL: &str = "nyash_plugin_shutdown";

pub struct PluginArchive {
    pub path: PathBuf,
    /// The symbol of each box type that the archive defines.
    pub typebox_symbols: Vec<String>,
    pub init: Option<SymbolRename>,
    pub shutdown: Option<SymbolRename>,
}

/// The unique link name of a symbol that every plugin may define.
pub struct SymbolRename {
    pub original_name: &'static str,
    pub new_name: String,
}

#[derive(Debug, thiserror::Error)]
pub enum PluginArchiveError {
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error("it is not a static library (`.a`)")]
    NotAnArchive,
    #[error("it exports no `{TYPEBOX_PREFIX}<Box>` symbol")]
    NoTypeboxSymbol,
}

impl PluginArchive {
    /// `index` distinguishes this archive from the others in the same executable.
    pub fn read(path: &Path, index: usize) -> Result<PluginArchive, PluginArchiveError> {
        let symbols = read_symbol_index(&std::fs::read(path)?)
            .map_err(|_| PluginArchiveError::NotAnArchive)?;
        let typebox_symbols: Vec<_> =
            symbols.iter().filter(|name| name.starts_with(TYPEBOX_PREFIX)).cloned().collect();
        if typebox_symbols.is_empty() {
            return Err(PluginArchiveError::NoTypeboxSymbol);
        }
        let rename_if_defined = |original_name: &'static str| {
            let is_defined = symbols.iter().any(|name| name == original_name);
            is_defined.then(|| SymbolRename {
                original_name,
                new_name: format!("{original_name}.{index}"),
            })
        };
        Ok(PluginArchive {
            path: path.to_owned(),
            typebox_symbols,
            init: rename_if_defined(INIT_SYMBOL),
            shutdown: rename_if_defined(SHUTDOWN_SYMBOL),
        })
    }

    pub fn symbol_renames(&self) -> impl Iterator<Item = &SymbolRename> {
        self.init.iter().chain(&self.shutdown)
    }
}

fn read_symbol_index(archive: &[u8]) -> object::Result<Vec<String>> {
    let symbols = ArchiveFile::parse(archive)?.symbols()?.into_iter().flatten();
    symbols.map(|symbol| Ok(String::from_utf8_lossy(symbol?.name()).into_owned())).collect()
}
