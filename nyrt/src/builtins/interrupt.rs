//! The checks for Ctrl-C that the front end emits for the REPL.

use super::prelude::*;
use crate::error;

entries! {
    /// Raises Interrupted once for each Ctrl-C, so that `cleanup` blocks can still call functions.
    InterruptCheckCall: Global ["nyash.interrupt.call"] () -> [Null] RAISES IO
        = raise_if_interrupted(ny_os::take_pending_interrupt())?;
    /// Raises Interrupted every time after a Ctrl-C, so that a `catch` cannot keep a loop running.
    InterruptCheckLoop: Global ["nyash.interrupt.loop"] () -> [Null] RAISES IO
        = raise_if_interrupted(ny_os::take_pending_interrupt() || ny_os::is_interrupted())?;
}

fn raise_if_interrupted(is_interrupted: bool) -> RuntimeResult<()> {
    if !is_interrupted {
        return Ok(());
    }
    let error = error::new_error(Str::new("Interrupted"), Str::new("received SIGINT"));
    Err(error::throw_value(error.into()))
}
