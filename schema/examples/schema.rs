//! Prints the JSON Schema: `cargo run -p mir-schema --example schema > schema/mir-v0.5.schema.json`.

fn main() {
    print!("{}", mir_schema::generate_json_schema());
}
