//! The functions through which the runtime calls the program.

/// Each is `None` if the program cannot need it.
#[derive(Clone, Copy)]
pub struct Hooks<Id> {
    /// Converts a box to a string.
    pub to_string: Option<Id>,
    /// Calls the body of a task or the handler of a server.
    pub callback: Option<Id>,
}

impl<Id> Hooks<Id> {
    pub fn iter(self) -> impl Iterator<Item = Id> {
        self.to_string.into_iter().chain(self.callback)
    }

    pub fn map<NewId>(self, mut convert: impl FnMut(Id) -> NewId) -> Hooks<NewId> {
        Hooks { to_string: self.to_string.map(&mut convert), callback: self.callback.map(convert) }
    }
}
