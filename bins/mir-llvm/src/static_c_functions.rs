//! Links the C functions of a static executable, which cannot load a library at run time.

use ny_lir::{Op, Program};

/// Returns a C source file that provides the address of each C function that `program`
/// calls, or `None` if it calls none. The linker then reports any missing symbol.
///
/// The MIR verifier accepts only C identifiers as symbols, so they need no escaping.
pub fn generate_address_table(program: &Program) -> Option<String> {
    let functions = &program.metadata.c_functions;
    let mut is_called = vec![false; functions.len()];
    let blocks = program.functions.iter().flat_map(|function| &function.blocks);
    for inst in blocks.flat_map(|block| &block.insts) {
        if let Op::CallC(id) = inst.op {
            is_called[id.index()] = true;
        }
    }
    let (mut declarations, mut addresses) = (String::new(), String::new());
    for (index, function) in functions.iter().enumerate().filter(|&(index, _)| is_called[index]) {
        let symbol = &function.symbol;
        declarations += &format!("extern void function{index}(void) __asm__(\"{symbol}\");\n");
        addresses += &format!("[{index}] = function{index}, ");
    }
    (!addresses.is_empty()).then(|| {
        format!(
            "{declarations}\
             typedef void (*const Address)(void);\n\
             extern Address *ny_linked_c_functions;\n\
             static Address ny_addresses[] = {{{addresses}}};\n\
             __attribute__((constructor)) static void ny_register_c_functions(void) {{\n\
                 ny_linked_c_functions = ny_addresses;\n\
             }}\n"
        )
    })
}
