//! Runs the examples of the README and of `docs/`, and follows their links.
//!
//! | Block | Meaning |
//! |---|---|
//! | Starts with a `file: PATH` comment | A file for the examples after it |
//! | `nyash` | A program with `expect` comments, run like those in `tests/cases` |
//! | `sh` | Commands that must succeed |
//! | `console` | Commands after `$ `, each followed by all that it prints |
//!
//! The commands of a page share one directory. It starts with `app.nyash`, `app.hako` and a copy of
//! the checkout's programs.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::programs::{check_source, get_trial_name};
use crate::toolchain::{Sandbox, workspace_root};

const APP: &str = "function main(args) {\n  local count = args.length()\n  print(count)\n}\n";
const COPIED_DIRECTORIES: [&str; 2] = ["apps", "nyrt"];
/// Blocks with these commands are skipped: they build, install or benchmark the toolchain.
const SKIPPED_COMMANDS: [&str; 8] =
    ["cargo ", "make ", "git ", "sudo ", "tar ", "tools/", "fuzz/", ".ci/"];

#[derive(Clone)]
struct CodeBlock {
    line: usize,
    language: String,
    text: String,
}

impl CodeBlock {
    fn file_name(&self) -> Option<&str> {
        let first_line = self.text.lines().next()?;
        ["// file: ", "# file: "].iter().find_map(|mark| first_line.strip_prefix(mark))
    }

    fn has_commands(&self) -> bool {
        let is_skipped = |line: &str| {
            let command = line.trim_start_matches("$ ");
            let mut words = command.split_inclusive(' ').skip_while(|word| word.contains('='));
            words
                .next()
                .is_some_and(|word| SKIPPED_COMMANDS.iter().any(|start| word.starts_with(start)))
        };
        matches!(&*self.language, "sh" | "console") && !self.text.lines().any(is_skipped)
    }
}

pub fn collect_trials() -> Vec<Trial> {
    let entries = ["", "docs", "apps"]
        .map(|directory| fs::read_dir(workspace_root().join(directory)).unwrap());
    let mut pages: Vec<_> = entries.into_iter().flatten().map(|it| it.unwrap().path()).collect();
    pages.retain(|page| page.extension() == Some("md".as_ref()));
    pages.sort();
    pages.iter().flat_map(|page| collect_page_trials(page)).collect()
}

fn parse_code_blocks(page: &str) -> Vec<CodeBlock> {
    let (mut lines, mut blocks) = (page.lines().zip(1..), Vec::new());
    while let Some((fence, line)) = lines.find(|(text, _)| text.trim_start().starts_with("```")) {
        let inside = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != "```");
        let text = inside.flat_map(|text| [text, "\n"]).collect();
        blocks.push(CodeBlock {
            line,
            language: fence.trim().trim_start_matches('`').into(),
            text,
        });
    }
    blocks
}

fn collect_page_trials(page: &Path) -> Vec<Trial> {
    let (name, blocks) =
        (get_trial_name(page), parse_code_blocks(&fs::read_to_string(page).unwrap()));
    let owned = page.to_owned();
    let mut trials =
        vec![crate::create_trial(format!("{name}:links"), move || check_links(&owned))];
    for (index, block) in blocks.iter().enumerate() {
        if block.language == "nyash" && block.file_name().is_none() {
            let (earlier, program) = (blocks[..index].to_vec(), block.text.clone());
            let title = format!("{name}:{}", block.line);
            trials.push(crate::create_trial(title, move || run_program(&earlier, &program)));
        }
    }
    if blocks.iter().any(CodeBlock::has_commands) {
        trials.push(crate::create_trial(format!("{name}:commands"), move || run_commands(&blocks)));
    }
    trials
}

fn check_links(page: &Path) {
    let text = fs::read_to_string(page).unwrap();
    let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
    let links = prose.flat_map(|part| part.split("](").skip(1)).filter_map(|it| it.split_once(')'));
    for (link, _) in links.filter(|(link, _)| !link.contains("://")) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
        assert!(target.exists(), "link `{link}`: file not found");
        let has_heading = || list_anchors(&target).iter().any(|it| it == anchor);
        assert!(anchor.is_empty() || has_heading(), "link `{link}`: heading not found");
    }
}

/// Returns the heading anchors of `page`, as GitHub generates them.
fn list_anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let is_dropped = |character: char| !character.is_alphanumeric() && !" -_".contains(character);
    headings.map(|line| line.replace(is_dropped, "").trim().replace(' ', "-")).collect()
}

fn run_program(earlier: &[CodeBlock], program: &str) {
    let sandbox = Sandbox::new();
    for block in earlier {
        if let Some(name) = block.file_name() {
            sandbox.write_file(name, &block.text);
        }
    }
    check_source(&sandbox.write_file("main.nyash", program));
}

fn run_commands(blocks: &[CodeBlock]) {
    let sandbox = Sandbox::with_files(&[("app.nyash", APP), ("app.hako", APP)]);
    let directories = COPIED_DIRECTORIES.map(|directory| workspace_root().join(directory));
    sandbox.create_command("cp").arg("-R").args(directories).arg(".").assert().success();
    for block in blocks {
        match block.file_name() {
            Some(name) => drop(sandbox.write_file(name, &block.text)),
            None if !block.has_commands() => {}
            None if block.language == "sh" => {
                sandbox.run_shell(&format!("set -e\n{}", block.text)).assert_status(0);
            }
            None => run_session(&block.text, &sandbox),
        }
    }
}

fn run_session(session: &str, sandbox: &Sandbox) {
    let session = format!("\n{session}");
    for step in session.split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let mut output = sandbox.run_shell(&format!("exec 2>&1\n{command}"));
        output.stdout = output.stdout.trim_end().to_owned() + "\n";
        output.assert_stdout(&format!("{}\n", expected.trim_end()));
    }
}
