//! The options of one compilation.

/// Selects which of the plugin boxes that manifests declare are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PluginMode {
    Off,
    /// Those whose name is not that of a built-in box.
    #[default]
    Declared,
    /// All of them, even where a built-in box has the name.
    Preferred,
}

impl PluginMode {
    /// Returns the mode that `--no-plugins` and `--prefer-plugins` select.
    pub fn from_flags(no_plugins: bool, prefer_plugins: bool) -> Self {
        match (no_plugins, prefer_plugins) {
            (true, _) => Self::Off,
            (false, true) => Self::Preferred,
            (false, false) => Self::Declared,
        }
    }
}

/// The default produces only what is needed to run a program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub plugins: PluginMode,
    /// The plugin boxes that hide a built-in box of the same name in [`PluginMode::Declared`].
    pub preferred_plugins: Vec<String>,
    /// Build [`crate::Compilation::name_index`].
    pub name_index: bool,
    /// Emit a `keepalive` with the position of each use of a variable, for which inference reports a type.
    pub type_probes: bool,
    /// Record the source variable of each value, for dumps.
    pub value_names: bool,
    /// Fill in `dst_type` and `cmp_kind`, for readers of the MIR. The optimiser needs neither.
    pub type_hints: bool,
    /// Give every warning, not only the default ones, and compile past errors. The module is then only
    /// for analysis.
    pub lints: bool,
    /// Instead of `main`, call the `test_*` function that program argument 0 names, and exit with
    /// [`crate::TEST_PASSED_STATUS`] if it passes.
    pub tests: bool,
    /// Check the syntax of the root file and stop.
    pub parse_only: bool,
}
