//! Prints the lines per second at which the files named on the command line are formatted.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

const ITERATION_COUNT: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let texts: Vec<_> = env::args_os().skip(1).map(fs::read_to_string).collect::<Result<_, _>>()?;
    let line_count: usize = texts.iter().map(|text| text.lines().count()).sum();
    let start = Instant::now();
    for _ in 0..ITERATION_COUNT {
        for text in &texts {
            black_box(ny_fmt::format_source(text)?);
        }
    }
    let rate = (ITERATION_COUNT * line_count) as f64 / start.elapsed().as_secs_f64();
    println!("{} files, {line_count} lines, {rate:.0} lines per second", texts.len());
    Ok(())
}
