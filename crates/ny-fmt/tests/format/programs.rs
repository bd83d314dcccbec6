//! Checks the properties on whole programs: those of the repository, or those in the directory that
//! the environment variable `NY_FMT_CORPUS` names.

use std::path::{Path, PathBuf};
use std::{env, fs};

use nyfront::DiagnosticCollector;
use nyfront::source::SourceFile;
use nyfront::syntax::symbol::SymbolTable;
use nyfront::syntax::{Arena, parse_file_with_tokens};
use walkdir::WalkDir;

use crate::properties::format_and_verify;

const PROGRAM_DIRECTORIES: [&str; 4] = ["apps", "bins", "nyrt", "tests"];
const SEPARATORS: [&str; 9] =
    ["", "", " ", " \t ", "\n", "\n\n\n  ", "/* a */", " /* a\n b */ ", "  // a \n"];
const MUTANTS_PER_PROGRAM: usize = 4;

/// Returns the path and the text of each program that is valid UTF-8.
fn read_programs() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let directories = match env::var_os("NY_FMT_CORPUS") {
        Some(directory) => vec![PathBuf::from(directory)],
        None => PROGRAM_DIRECTORIES.map(|directory| root.join(directory)).into(),
    };
    let paths = directories.iter().flat_map(WalkDir::new).map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "nyash" || it == "hako"))
        .filter_map(|path| Some((path.display().to_string(), fs::read_to_string(path).ok()?)))
        .collect()
}

/// Replaces the whitespace before a few random tokens of `text`.
fn mutate_whitespace(text: &str, random: &mut fastrand::Rng) -> String {
    let source = SourceFile::new(String::new(), text.into()).unwrap();
    let (arena, mut diagnostics) = (Arena::new(), DiagnosticCollector::default());
    let (_, tokens) =
        parse_file_with_tokens(&source, &mut SymbolTable::new(&arena), &mut diagnostics);
    let mut mutant = source.text().to_owned();
    let mutation_count = random.usize(1..32);
    for pair in tokens.windows(2).rev() {
        if random.usize(..tokens.len()) < mutation_count {
            let range = pair[0].span.end as usize..pair[1].span.start as usize;
            mutant.replace_range(range, random.choice(SEPARATORS).unwrap());
        }
    }
    mutant
}

#[test]
fn programs_keep_their_tree_and_comments() {
    let programs = read_programs();
    let count = programs.iter().filter_map(|(path, text)| format_and_verify(path, text)).count();
    println!("{count} of {} programs have no syntax errors", programs.len());
    assert!(count > programs.len() / 2);
}

#[test]
fn programs_with_random_whitespace_keep_their_tree_and_comments() {
    let mut count = 0;
    for (path, text) in read_programs() {
        let mut random = fastrand::Rng::with_seed(text.len() as u64);
        for _ in 0..MUTANTS_PER_PROGRAM {
            let mutant = mutate_whitespace(&text, &mut random);
            count += usize::from(format_and_verify(&path, &mutant).is_some());
        }
    }
    println!("{count} mutants have no syntax errors");
    assert!(count > 0);
}
