//! Invariants of every entry in the table.

use crate::builtins::{Builtin, Effects, Owner, Param, ReturnType, find_by_name};

#[test]
fn entries_are_well_formed() {
    for (index, &builtin) in Builtin::ALL.iter().enumerate() {
        let signature = builtin.signature();
        assert_eq!(builtin as usize, index);
        assert_eq!(signature.symbol, format!("ny_{builtin:?}"));
        let words: usize = signature.params.iter().map(|it| 1 + usize::from(it.is_dyn())).sum();
        assert!(words <= 6, "{builtin:?} has too many argument words");
        assert!(
            !signature.return_types.contains(&ReturnType::Char)
                || signature.return_types.len() == 1,
            "{builtin:?}"
        );
        let runs_user_code = |it: &Param| matches!(it, Param::Text | Param::OwnedText);
        if signature.params.iter().any(runs_user_code) {
            assert!(signature.effects.contains(Effects::RAISES), "{builtin:?} can raise");
        }
        assert!(
            signature.is_in_prelude || !signature.params.contains(&Param::Function),
            "{builtin:?} takes a function, which only the prelude can call"
        );
        let has_callback = signature.params.contains(&Param::Callback);
        assert!(!has_callback || signature.effects.contains(Effects::SUSPENDS), "{builtin:?}");
        if signature.effects.contains(Effects::SUSPENDS) {
            assert!(signature.effects.contains(Effects::RAISES | Effects::IO), "{builtin:?}");
        }
        for (owner, names) in signature.names_by_owner() {
            assert_eq!(names.is_empty(), owner == Owner::Internal, "{builtin:?}");
            assert!(!owner.passes_receiver() || !signature.params.is_empty(), "{builtin:?}");
            assert!(names.iter().all(|name| find_by_name(name).any(|found| found == builtin)));
        }
    }
}

#[test]
fn overloads_come_most_specific_first() {
    assert_eq!(
        find_by_name("abs").collect::<Vec<_>>(),
        [Builtin::AbsInt, Builtin::AbsFloat, Builtin::Abs]
    );
    assert_eq!(find_by_name("no such name").count(), 0);
}
