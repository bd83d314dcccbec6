//! Links `ny` at a fixed address.
//!
//! A position-independent `ny` has about 30,000 relocations, and applying them takes longer than
//! compiling and running a short script. Libraries, the heap and the stacks are still randomised.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A statically linked target, such as musl, has its own start-up files.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
