//! Writes the man pages and shell completions that `tools/dist` packs.
//!
//! Usage: `manuals BIN SHARE`, where BIN holds the executables.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::roff::{Roff, roman};

const OTHER_TOOLS: [&str; 5] = ["nyfront", "mir-opt", "mir-vm", "mir-llvm", "mir-parity"];
const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "ny"),
    (Shell::Zsh, "zsh/site-functions", "_ny"),
    (Shell::Fish, "fish/vendor_completions.d", "ny.fish"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [bin, share] = &arguments[..] else { return Err("usage: manuals BIN SHARE".into()) };
    let man = share.join("man/man1");
    fs::create_dir_all(&man)?;
    clap_mangen::generate_to(ny::Command::command(), &man)?;
    for tool in OTHER_TOOLS {
        fs::write(man.join(format!("{tool}.1")), render_page_from_help(bin, tool)?)?;
    }
    for (shell, directory, name) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut ny::Command::command(), "ny", &mut script);
        fs::create_dir_all(share.join(directory))?;
        fs::write(share.join(directory).join(name), script)?;
    }
    Ok(())
}

/// Renders a man page from the output of `tool -h`, so that this program need not link LLVM.
fn render_page_from_help(bin: &Path, tool: &str) -> Result<String, Box<dyn Error>> {
    let help = String::from_utf8(process::Command::new(bin.join(tool)).arg("-h").output()?.stdout)?;
    let (summary, details) = help.split_once("\n\n").ok_or(format!("{tool} gave no help"))?;
    let mut page = Roff::new();
    page.control("TH", [tool, "1"]);
    page.control("SH", ["NAME"]).text([roman(format!("{tool} - {summary}"))]);
    page.control("SH", ["DESCRIPTION"]).control("nf", []).text([roman(details)]).control("fi", []);
    page.control("SH", ["SEE ALSO"]).text([roman("ny(1)")]);
    Ok(page.render())
}
