//! Interns names, string literals and the spelling of numbers.
//!
//! This table is separate from the interner of the MIR module. Its symbols are dense indices, and
//! the lexer adds to it without synchronization; only the names that reach MIR are copied.
//!
//! Invariant: the predefined words are interned first, in a fixed order, so that they are constants
//! that patterns can match.

use bumpalo::Bump;
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym(u32);

impl Sym {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Returns the names that a constructor of the box `self` may have, in order of precedence.
    pub fn constructor_names(self) -> [Sym; 4] {
        [word::BIRTH, word::PACK, word::INIT, self]
    }

    pub fn is_constructor_name_of(self, owner: Sym) -> bool {
        owner.constructor_names().contains(&self)
    }

    /// Returns `true` for the words that may have a special meaning in some context.
    pub fn is_predefined(self) -> bool {
        self.index() < PREDEFINED_WORDS.len()
    }

    pub fn is_reserved(self) -> bool {
        self <= word::WHILE
    }
}

macro_rules! predefined_words {
    ($($name:ident $text:literal)*) => {
        /// The predefined words. Those up to `WHILE` are reserved.
        pub mod word {
            use super::Sym;
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum WordIndex { $($name),* }
            $(pub const $name: Sym = Sym(WordIndex::$name as u32);)*
        }
        const PREDEFINED_WORDS: &[&str] = &[$($text),*];
    };
}

predefined_words! {
    AND "and" AWAIT "await" BREAK "break" CATCH "catch" CONTINUE "continue" ELSE "else"
    FALSE "false" FUNCTION "function" IF "if" LOCAL "local" LOOP "loop" ME "me" NEW "new" NOT "not"
    NOWAIT "nowait" NULL "null" OR "or" RETURN "return" STATIC "static" THIS "this" THROW "throw"
    TRUE "true" TRY "try" USING "using" VOID "void" WHILE "while"

    AS "as" BIRTH_ONCE "birth_once" BOX "box" BRAND "brand" BY "by" CHECK "check" CLEANUP "cleanup"
    CO "co" CONST "const" CONTEXT "context" CONTRACT "contract" DELEGATE "delegate"
    ENSURES "ensures" ENUM "enum" EXPOSES "exposes" EXTERNCALL "externcall" FINALLY "finally"
    FINI "fini" FLOW "flow" FN "fn" FOR "for" FROM "from" GET "get" GLOBAL "global" GUARD "guard"
    HINT "hint" IMPLEMENTS "implements" IMPORT "import" IN "in" INCLUDE "include" INIT "init"
    INTERFACE "interface" INTRINSIC_CANDIDATE "intrinsic_candidate" INVARIANT "invariant" LET "let"
    MATCH "match" METHOD "method" NONE "none" ONCE "once" OUTBOX "outbox" OVERRIDE "override"
    PRIVATE "private" PUBLIC "public" RECORD "record" REQUIRES "requires" RUNE "rune"
    SCOPED "scoped" SOME "some" SYNC "sync" TASK_SCOPE "task_scope" TRANSITION "transition"
    TYPE "type" UNDERSCORE "_" USES "uses" WEAK "weak" WITH "with"
    COPY "copy" EDIT "edit" MOVE "move" RELEASE "release" SHARE "share" TAKE "take" SHARED "Shared"
    FASTMEM "fastmem" GATE "gate" GATE_RUNE "Gate" EXTERN "extern"

    EMPTY "" BIRTH "birth" PACK "pack" MAIN "main" MAIN_BOX "Main" ENV "env" CONSOLE "console"
    MATH "Math" SET "set" PUSH "push" LENGTH "length" IS "is" IS_TYPE "isType" AS_TYPE "asType"
    UNWRAP "unwrap" NYASHSTD "nyashstd" OPTION "Option" NONE_VARIANT "None" SOME_VARIANT "Some"
    RESULT "Result" OK_VARIANT "Ok" ERR_VARIANT "Err" RESULT_BOX "ResultBox" IS_OK "isOk"
    GET_VALUE "getValue" ARRAY_BOX "ArrayBox" MAP_BOX "MapBox" CONSOLE_BOX "ConsoleBox"
    MATH_BOX "MathBox" EXIT "exit" PANIC "panic" INTEGER "Integer" EQUALS "equals"
    RESULT_VALUE "result" CHANNEL "Channel" SEND "send" RECV "recv" PARALLEL_MAP "parallelMap"
    TCP_BOX "TcpBox" HTTP_BOX "HttpBox" PROCESS_BOX "ProcessBox" SPAWN "spawn" PRINT "print"
}

pub struct SymbolTable<'a> {
    pub arena: &'a Bump,
    symbols_by_text: HashMap<&'a str, Sym>,
    texts: Vec<&'a str>,
}

impl<'a> SymbolTable<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        let symbols_by_text = PREDEFINED_WORDS.iter().copied().zip((0..).map(Sym)).collect();
        Self { arena, symbols_by_text, texts: PREDEFINED_WORDS.to_vec() }
    }

    pub fn intern(&mut self, text: &str) -> Sym {
        if let Some(&existing) = self.symbols_by_text.get(text) {
            return existing;
        }
        let sym = Sym(self.texts.len() as u32);
        let text = self.arena.alloc_str(text);
        self.texts.push(text);
        self.symbols_by_text.insert(text, sym);
        sym
    }

    pub fn find(&self, text: &str) -> Option<Sym> {
        self.symbols_by_text.get(text).copied()
    }

    pub fn count(&self) -> usize {
        self.texts.len()
    }

    pub fn text(&self, sym: Sym) -> &'a str {
        self.texts[sym.index()]
    }
}
