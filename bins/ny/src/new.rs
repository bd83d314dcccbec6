//! `ny new`.

use std::path::Path;
use std::{fs, io};

use ny_cli::{CliError, write_stdout};

const FILES: [(&str, &str); 4] = [
    (
        "nyash.toml",
        "# The root of the project. It can also list modules and plugins.\n\n[warnings]\nallow = []\n",
    ),
    (
        "main.nyash",
        "using \"greeting.nyash\"\n\nfunction main(args) {\n  print(formatGreeting(args[0] ?? \"world\"))\n}\n",
    ),
    ("greeting.nyash", "function formatGreeting(name) {\n  return f\"Hello, {name}!\"\n}\n"),
    (
        "greeting_test.nyash",
        "using \"greeting.nyash\"\n\nfunction test_greeting_has_the_name() {\n  assertEqual(formatGreeting(\"cat\"), \"Hello, cat!\")\n}\n",
    ),
];

/// Creates a project in `directory`, which must not exist.
pub fn create_project(directory: &Path) -> Result<(), CliError> {
    let write_files = || -> io::Result<()> {
        fs::create_dir(directory)?;
        FILES.iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))
    };
    let name = directory.display();
    write_files().map_err(|cause| CliError::usage(format!("cannot create `{name}`: {cause}")))?;
    write_stdout(format!("Created `{name}`. There, run `ny main.nyash` or `ny test`.\n"))
}
