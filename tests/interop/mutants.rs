//! No module that the verifier accepts may crash a back end, leak, or depend on the optimisation
//! level.
//!
//! `MUTANTS=FIRST..END` selects other seeds, for a longer search.

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use mir_schema::mir::{Module, Op};
use serde_json::Value;

use crate::mutation::Mutator;
use crate::toolchain::{CommandOutput, Sandbox, workspace_root};

const SEED_DIRECTORIES: [&str; 11] = [
    "boxes",
    "closures",
    "control",
    "errors",
    "tasks",
    "lifetime",
    "match",
    "optimiser",
    "parents",
    "properties",
    "records",
];
/// Seed modules that contain these names are excluded, so that no mutant has external side effects
/// or is non-deterministic.
const EXTERNAL_EFFECT_NAMES: [&str; 12] = [
    "exit\"",
    "FileBox",
    "PathBox",
    "ProcessBox",
    "TcpBox",
    "HttpBox",
    "env.",
    "Time",
    "Random",
    "Console",
    "plugin_boxes",
    "c_functions",
];
const NATIVE_INTERVAL: u64 = 16;

/// A mutant may loop, print or allocate without bound. Freed memory is overwritten to expose use
/// after free.
const RESOURCE_LIMITS: &str = "ulimit -c 0 -f 512 -v 3000000; ulimit -S -t 1; \
                       export NYASH_LEAK_CHECK=1 NYASH_NO_POOL=1 MALLOC_PERTURB_=165;";

fn load_seed_modules(sandbox: &Sandbox) -> Vec<Value> {
    let list_files = |directory: &str, extension: &'static str| {
        let files =
            fs::read_dir(workspace_root().join(directory)).unwrap().map(|it| it.unwrap().path());
        let mut files: Vec<_> =
            files.filter(|it| it.extension() == Some(extension.as_ref())).collect();
        files.sort();
        files
    };
    let written = list_files("tests/mir-v0.5", "json").into_iter();
    let sources =
        SEED_DIRECTORIES.iter().flat_map(|it| list_files(&format!("tests/cases/{it}"), "nyash"));
    let emitted = sources.map(|file| {
        CommandOutput::capture(
            sandbox.create_command("nyfront").arg(file).args(["--emit-mir-json", "-"]),
        )
        .stdout
    });
    let texts = written.map(|file| fs::read_to_string(file).unwrap()).chain(emitted);
    let deterministic =
        texts.filter(|text| !EXTERNAL_EFFECT_NAMES.iter().any(|name| text.contains(name)));
    deterministic.filter_map(|text| serde_json::from_str(&text).ok()).collect()
}

/// Applies one to three mutations, each of which the verifier accepts, to a random seed module.
fn generate_mutant(seeds: &[Value], mutator: &Mutator, random: &mut Rng) -> Value {
    let mut module = random.choice(seeds).unwrap().clone();
    let mut remaining_count = random.u8(1..=3);
    for _ in 0..100 {
        let mut changed = module.clone();
        mutator.mutate(&mut changed, random);
        if changed != module && mir_schema::read_module(changed.to_string().as_bytes()).is_ok() {
            (module, remaining_count) = (changed, remaining_count - 1);
        }
        if remaining_count == 0 {
            break;
        }
    }
    module
}

/// Returns standard output and the exit status, or `None` if the run exceeded a resource limit.
fn run_with_limits(sandbox: &Sandbox, command: &str) -> Result<Option<(Vec<u8>, i32)>, String> {
    let output = sandbox.run_shell(&format!("{RESOURCE_LIMITS} {command} > stdout; exit $?"));
    let limits = ["limit exceeded", "StackOverflow", "out of memory"];
    let leak_free = output.stderr.ends_with("live objects: 0\n");
    match output.status {
        _ if limits.iter().any(|limit| output.stderr.contains(limit)) => Ok(None),
        // An uncaught error frees nothing.
        Some(status) if leak_free || status == 70 => {
            Ok(Some((sandbox.read_file("stdout"), status)))
        }
        _ => Err(format!("`{command}` compared_count with {:?}: {}", output.status, output.stderr)),
    }
}

/// Returns `true` if `module` can create a weak reference, by `weak_new` or by a write to a weak field.
///
/// Only a weak reference can observe when a box is freed. That time is unspecified after the box's
/// last use or `keepalive`, and a mutation may change either, so the output may differ by level.
fn creates_weak_reference(module: &Module) -> bool {
    let fields = || module.user_box_decls.iter().flat_map(|decl| &decl.field_decls);
    let blocks = module.functions.iter().flat_map(|function| &function.blocks);
    blocks.flat_map(|block| &block.instructions).any(|instruction| match instruction.op {
        Op::WeakNew { .. } => true,
        Op::FieldSet { field, .. } => fields().any(|decl| decl.is_weak && decl.name == field),
        _ => false,
    })
}

/// The checks that a mutant has passed.
#[derive(PartialEq)]
enum Coverage {
    /// None: the reference run exceeded a resource limit.
    LimitExceeded,
    /// No back end crashed or leaked. The output is unspecified.
    SafetyOnly,
    /// In addition, every run that completed matched the reference.
    Compared,
}

/// Runs the mutant `json` at both levels. Returns an error if a back end crashed, leaked or differed.
fn check_mutant(sandbox: &Sandbox, json: &str, run_native: bool) -> Result<Coverage, String> {
    sandbox.write_file("mutant.json", json);
    let Some(expected) = run_with_limits(sandbox, "mir-vm --in mutant.json -O0")? else {
        return Ok(Coverage::LimitExceeded);
    };
    if run_native {
        let built = sandbox.run_shell("mir-llvm --in mutant.json --emit exe --out app");
        if built.status != Some(0) {
            return Err(built.stderr);
        }
    }
    let module = mir_schema::read_module(json.as_bytes()).map_err(|error| error.to_string())?;
    let may_differ = creates_weak_reference(&module);
    for command in ["mir-vm --in mutant.json"].into_iter().chain(run_native.then_some("./app")) {
        if run_with_limits(sandbox, command)?
            .is_some_and(|actual| actual != expected && !may_differ)
        {
            return Err(format!("`{command}` differs from the VM at -O0"));
        }
    }
    Ok(if may_differ { Coverage::SafetyOnly } else { Coverage::Compared })
}

#[test]
fn only_weak_reference_creation_disables_comparison() {
    for (source, expected) in [
        ("box A { }\nlocal a = new A()\nprint(weak a)", true),
        ("box A { weak parent }\nlocal a = new A()\na.parent = a", true),
        ("box A { weak parent }\nlocal a = new A()\na.child = a.parent", false),
        ("function tweak() { print(\"weak\") }\ntweak()", false),
    ] {
        let sandbox = Sandbox::with_files(&[("weak.nyash", source)]);
        let output = sandbox.run_shell("nyfront weak.nyash --emit-mir-json -");
        let module = mir_schema::read_module(output.assert_status(0).stdout.as_bytes()).unwrap();
        assert_eq!(creates_weak_reference(&module), expected, "{source}");
    }
}

#[test]
fn accepted_mutants_run_safely() {
    let range = env::var("MUTANTS").unwrap_or("0..300".into());
    let (first, end) = range.split_once("..").expect("MUTANTS is FIRST..END");
    let range = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let sandbox = Sandbox::new();
    let seeds = load_seed_modules(&sandbox);
    let mutator = Mutator::new(&seeds);
    let (mut compared_count, mut failed_count) = (0, 0);
    for seed in range.clone() {
        let json = generate_mutant(&seeds, &mutator, &mut Rng::with_seed(seed)).to_string();
        match check_mutant(&sandbox, &json, seed % NATIVE_INTERVAL == 0) {
            Ok(coverage) => compared_count += usize::from(coverage == Coverage::Compared),
            Err(error) => {
                let saved_path =
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mutant-{seed}.json"));
                fs::write(&saved_path, json).unwrap();
                println!("{}: {error}", saved_path.display());
                failed_count += 1;
            }
        }
    }
    println!("compared {compared_count} mutants of {} modules", seeds.len());
    assert_eq!(failed_count, 0);
    assert!(compared_count * 2 > range.count(), "at most half of the mutants were compared");
}
