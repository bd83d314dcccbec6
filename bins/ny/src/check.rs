//! `ny check`.

use ny_cli::{CliError, is_standard_stream};

use crate::cli::CheckArgs;
use crate::session::Session;
use crate::source_files::{find_files, is_source_file};
use crate::test::is_test_file;

/// Checks every file, continuing after a failure, and returns the highest exit status.
pub fn check_files(check: &CheckArgs, session: &mut Session) -> Result<u8, CliError> {
    let mut status = 0;
    for path in &check.paths {
        let files = match path.is_dir() && !is_standard_stream(path) {
            true => find_files(std::slice::from_ref(path), is_source_file, "")?,
            false => vec![path.clone()],
        };
        for file in files {
            let requested = nyfront::Options { tests: is_test_file(&file), ..Default::default() };
            if let Err(error) = session.check_file(&file, requested) {
                status = status.max(session.report_error(error));
            }
        }
    }
    Ok(status)
}
