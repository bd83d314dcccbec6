//! Decides which box names refer to plugin boxes.

use foldhash::HashSet;
use mir_schema::mir::PluginBox;

use super::{LookupContext, Program};
use crate::builtins;
use crate::collector::DiagnosticCollector;
use crate::modules::ModuleResolver;
use crate::options::{Options, PluginMode};

/// The built-in boxes that hide a plugin box of the same name, unless the plugin is preferred. The
/// list is frozen: a built-in box that is added later must not change an existing program.
const BOXES_THAT_HIDE_PLUGINS: [&str; 21] = [
    "ArrayBox",
    "BoolBox",
    "BufferBox",
    "ConsoleBox",
    "DateTimeBox",
    "ErrorBox",
    "FileBox",
    "FloatBox",
    "FutureBox",
    "IntegerBox",
    "JSONBox",
    "JsonDocBox",
    "MapBox",
    "MathBox",
    "NullBox",
    "PathBox",
    "RandomBox",
    "RegexBox",
    "StringBox",
    "TimeBox",
    "TimerBox",
];

impl Program<'_, '_> {
    pub fn find_plugin(&self, name: &str) -> Option<&PluginBox> {
        self.plugins.iter().find(|plugin| self.interner.resolve(plugin.name) == name)
    }

    /// Looks up in the manifests each box that a file instantiates or inherits from, but neither
    /// declares nor imports.
    pub(super) fn discover_plugins(
        &mut self,
        options: &Options,
        resolver: &ModuleResolver,
        diagnostics: &mut DiagnosticCollector,
    ) {
        if options.plugins == PluginMode::Off {
            return;
        }
        let instantiated = self.module_graph.files.iter().enumerate().flat_map(|(file, module)| {
            module.ast.summary.instantiated_boxes.iter().map(move |&name| (file, name))
        });
        let inherited = self
            .boxes
            .iter()
            .flat_map(|info| info.parent_names.iter().map(|name| (info.file, name.sym)));
        let is_preferred = |name: &str, diagnostics: &mut DiagnosticCollector| {
            options.plugins == PluginMode::Preferred
                || options.preferred_plugins.iter().any(|preferred| preferred == name)
                || resolver.is_plugin_preferred(name, diagnostics)
        };
        let (mut seen, mut plugins) = (HashSet::default(), Vec::new());
        for (file, name) in instantiated.chain(inherited) {
            if !seen.contains(&name)
                && self.resolve_name_unless(file, name, LookupContext::Type, || true).is_none()
            {
                seen.insert(name);
                let text = self.get_symbol_text(name);
                if !BOXES_THAT_HIDE_PLUGINS.contains(&text) || is_preferred(text, diagnostics) {
                    plugins.extend(resolver.find_plugin(text, &self.interner, diagnostics));
                }
            }
        }
        self.plugins = plugins;

        // A plugin call may return any box of its library by type id, even one that the program
        // never instantiates.
        for index in 0..self.plugins.len() {
            let plugin_name = self.interner.resolve(self.plugins[index].name);
            for name in resolver.list_sibling_plugins(plugin_name, diagnostics) {
                let is_hidden = self.name_use_counts.contains_key(name)
                    || (BOXES_THAT_HIDE_PLUGINS.contains(&name)
                        && !is_preferred(name, diagnostics));
                if !is_hidden && self.find_plugin(name).is_none() {
                    let sibling = resolver.find_plugin(name, &self.interner, diagnostics);
                    self.plugins.extend(sibling.filter(|sibling| sibling.type_id.is_some()));
                }
            }
        }
    }

    /// Returns `true` if `name` is a built-in box or a plugin box in use.
    pub(super) fn is_native_box(&self, name: &str) -> bool {
        builtins::is_box(name) || self.find_plugin(name).is_some()
    }
}
