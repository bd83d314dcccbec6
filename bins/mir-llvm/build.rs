//! Builds the runtime archive that `mir-llvm` embeds.
//!
//! Invariant: the archive is the same whatever profile, flags or lint driver the outer build has,
//! so all profiles share one nested build.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The paths, relative to the workspace root, that determine the contents of the archive.
const RUNTIME_INPUTS: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "crates/ny-http",
    "crates/ny-os",
    "crates/ny-semantics",
    "nyrt/Cargo.toml",
    "nyrt/src",
];

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let target = env::var("TARGET")?;
    let workspace = Path::new("../..");
    for input in RUNTIME_INPUTS {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }

    let build_dir = find_target_directory(&out_dir).unwrap_or(&out_dir).join("nyrt-native");
    let manifest = workspace.join("nyrt/Cargo.toml");
    run_command(&mut create_staticlib_command(&manifest, &target, &build_dir)?)?;

    // The standard library's DWARF and bitcode are most of the archive, and slow every link.
    let archive = out_dir.join("libnyrt.a");
    run_command(
        Command::new("objcopy")
            .args([
                "--enable-deterministic-archives",
                "--strip-debug",
                "-R",
                ".llvmbc",
                "-R",
                ".llvmcmd",
            ])
            .arg(build_dir.join(&target).join("release/libnyrt.a"))
            .arg(&archive),
    )?;

    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(&archive)?);
    println!("cargo::rustc-env=NYRT_HASH={:016x}", hasher.finish());
    println!("cargo::rustc-env=NYRT_TARGET={target}");
    Ok(())
}

/// Returns the Cargo target directory that contains `out_dir`, identified by Cargo's cache tag.
fn find_target_directory(out_dir: &Path) -> Option<&Path> {
    out_dir.ancestors().find(|directory| {
        fs::read_to_string(directory.join("CACHEDIR.TAG"))
            .is_ok_and(|tag| tag.contains("created by cargo"))
    })
}

fn create_staticlib_command(
    manifest: &Path,
    target: &str,
    build_dir: &Path,
) -> Result<Command, env::VarError> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args([
        "rustc",
        "--lib",
        "--release",
        "--crate-type",
        "staticlib",
        "--features",
        "native-main",
    ]);
    cargo
        .args(["--target", target])
        .arg("--manifest-path")
        .arg(manifest)
        .arg("--target-dir")
        .arg(build_dir);
    for setting in ["opt-level=3", "panic='abort'", "lto='fat'", "debug=false"] {
        cargo.args(["--config", &format!("profile.release.{setting}")]);
    }
    // The linker keeps the source path of every dependency, even of one that a program does not use.
    let registries = env::var("CARGO_HOME").map(|home| fs::read_dir(home + "/registry/src"));
    let mut flags: Vec<_> = (registries.into_iter().flatten().flatten().flatten())
        .map(|registry| format!("--remap-path-prefix={}/=", registry.path().display()))
        .collect();
    flags.sort();
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    // The build script of `ring` runs again if any of these differs from the last build's.
    let prefixes =
        ["CARGO_CFG_", "CARGO_MANIFEST_", "CARGO_PKG_", "DEBUG", "OPT_LEVEL", "OUT_DIR", "PROFILE"];
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            cargo.env_remove(name);
        }
    }
    // The outer build holds the lock on its own build directory.
    cargo.env("CARGO_BUILD_BUILD_DIR", build_dir);
    Ok(cargo)
}

fn run_command(command: &mut Command) -> Result<(), String> {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{command:?} ended with {status}")),
        Err(error) => Err(format!("cannot run {command:?}: {error}")),
    }
}
