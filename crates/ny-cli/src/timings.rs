//! Records the stage durations that `--timings` prints.

use std::fmt;
use std::time::{Duration, Instant};

use crate::stdio::write_stderr;

#[derive(Debug, Default)]
pub struct Timings {
    enabled: bool,
    stages: Vec<(String, Duration)>,
    notes: Vec<String>,
}

impl Timings {
    /// `print_report` prints nothing unless `enabled` is true.
    pub fn new(enabled: bool) -> Self {
        Self { enabled, ..Self::default() }
    }

    /// Runs `operation`, and adds its duration to the stage `name`.
    pub fn time_stage<T>(&mut self, name: impl AsRef<str>, operation: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = operation();
        self.record_stage(name, start.elapsed());
        result
    }

    /// Adds `elapsed` to the stage `name`, creating the stage if necessary.
    pub fn record_stage(&mut self, name: impl AsRef<str>, elapsed: Duration) {
        let name = name.as_ref();
        match self.stages.iter_mut().find(|(stage, _)| stage == name) {
            Some((_, total)) => *total += elapsed,
            None => self.stages.push((name.to_owned(), elapsed)),
        }
    }

    /// Adds a line that is printed after the total.
    pub fn record_note(&mut self, note: impl fmt::Display) {
        if self.enabled {
            self.notes.push(note.to_string());
        }
    }

    /// Returns the name and total duration of each stage, in order of first use.
    pub fn stages(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.stages.iter().map(|(name, elapsed)| (name.as_str(), *elapsed))
    }

    /// Prints each stage and the total to standard error.
    pub fn print_report(&self) {
        if self.enabled {
            write_stderr(self);
            self.notes.iter().for_each(|note| write_stderr(format_args!("{note}\n")));
        }
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = ("total", self.stages().map(|(_, elapsed)| elapsed).sum());
        self.stages().chain([total]).try_for_each(|(name, elapsed)| {
            writeln!(f, "{name:<16}{:>10.2} ms", elapsed.as_secs_f64() * 1e3)
        })
    }
}
