#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

/* Instructions double as node kinds. A node's children are a, b and c; a block chains its own from a. */
enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, LESS, GREATER, EQUAL, UNEQUAL, AND, OR, NEGATE, NOT, PUSH, GET,
       SET, LOAD, STORE, PRINT, JUMP, JUMP_IF_ZERO, CALL, RETURN, LET, IF, WHILE, BLOCK, MODULUS = 10007 };
static const char *spellings[] = {"+", "-", "*", "/", "%", "<", ">", "==", "!=", "&&", "||"};
static const int precedences[] = {5, 5, 6, 6, 6, 4, 4, 3, 3, 2, 1};

typedef struct { char text[8]; } Word;
typedef struct { enum { END, NUMBER, NAME, SYMBOL } kind; int line; Word word; } Token;
typedef struct Node { int kind, value; Word name; struct Node *a, *b, *c, *next; } Node;
typedef struct { Word name, parameters[2]; Node *body, *result; int slot_count, entry; } Routine;
typedef struct { int memory[64], digest; } World;
typedef struct { Word name; int slot; } Binding;

#define LIST(T) struct { T *items; int count, cap; }
#define RESERVE(l, n) \
    if ((l).count + (n) > (l).cap) (l).items = realloc((l).items, ((l).cap = 2 * ((l).count + (n))) * sizeof *(l).items)
#define APPEND(l, ...) do { RESERVE(l, 1); (l).items[(l).count++] = __VA_ARGS__; } while (0)
static LIST(char) text;
static LIST(Word) names;
static LIST(Token) tokens;
static LIST(Routine) routines;
static LIST(Binding) scope;
static LIST(int) code;

static void fail(const char *what, const char *detail) { fprintf(stderr, "%s %s\n", what, detail), exit(1); }
static int unary(int op, int value) { return op == NEGATE ? (MODULUS - value) % MODULUS : !value; }
static int binary(int op, int a, int b) {
    switch (op) {
    case ADD: return (a + b) % MODULUS;
    case SUBTRACT: return (a - b + MODULUS) % MODULUS;
    case MULTIPLY: return a * b % MODULUS;
    case DIVIDE: return b ? a / b : 0;
    case REMAINDER: return b ? a % b : 0;
    case LESS: return a < b;
    case GREATER: return a > b;
    case EQUAL: return a == b;
    default: return a != b;
    }
}
static void output(World *w, int value) { w->digest = (w->digest * 31 + value) % 1000003; }
static void put(const char *piece) {
    int length = strlen(piece);
    RESERVE(text, length + 1);
    memcpy(text.items + text.count, piece, length + 1), text.count += length;
}
static void put3(const char *a, const char *b, const char *c) { put(a), put(b), put(c); }
static Word numbered(const char *prefix, int n) { Word w; snprintf(w.text, sizeof w.text, "%s%hd", prefix, (short)n); return w; }

static int name_count, may_call;
static void invent_expression(int depth), invent_statement(int depth);
static void enclosed(const char *opener, int depth, const char *closer) { put(opener), invent_expression(depth), put(closer); }
static void invent_statements(int depth) { for (int n = 2 + below(4); n > 0; n--) invent_statement(depth); }
static void invent_block(int depth, const char *counter) {
    int visible = names.count;
    put(" {\n"), invent_statements(depth);
    if (counter) put3(counter, " = ", counter), put(" - 1;\n");
    put("}\n"), names.count = visible;
}
static void invent_statement(int depth) {
    int choice = below(depth > 0 ? 8 : 6);
    if (choice < 2) {
        Word name = numbered("v", ++name_count);
        put("let "), put(name.text), enclosed(" = ", 3, ";\n");
        APPEND(names, name);
    } else if (choice < 4) put(names.items[below(names.count)].text), enclosed(" = ", 3, ";\n");
    else if (choice == 4) enclosed("mem[", 1, "] = "), enclosed("", 3, ";\n");
    else if (choice == 5) enclosed("print ", 3, ";\n");
    else if (choice == 6) {
        enclosed("if ", 2, ""), invent_block(depth - 1, NULL);
        if (below(2) == 0) put("else"), invent_block(depth - 1, NULL);
    } else {
        Word counter = numbered("v", ++name_count);
        put3("let ", counter.text, " = "), put(numbered("", 2 + below(4)).text), put3(";\nwhile ", counter.text, " > 0");
        invent_block(depth - 1, counter.text);
    }
}
static void invent_expression(int depth) {
    if (depth == 0 || below(5) == 0) {
        put((below(3) == 0 ? numbered("", below(20)) : names.items[below(names.count)]).text);
        return;
    }
    int choice = below(12);
    if (choice == 0) enclosed(below(2) == 0 ? "-(" : "!(", depth - 1, ")");
    else if (choice == 1) enclosed("mem[", depth - 1, "]");
    else if (choice == 2 && may_call) put(numbered("f", below(3)).text), enclosed("(", depth - 1, ", "), enclosed("", depth - 1, ")");
    else {
        const char *spelling = spellings[below(choice < 9 ? 3 : 11)];
        int bracketed = below(2) == 0;
        enclosed(bracketed ? "(" : "", depth - 1, " "), put(spelling), enclosed(" ", depth - 1, bracketed ? ")" : "");
    }
}
static void invent_program(void) {
    text.count = name_count = 0;
    for (int index = 0; index < 8; index++) {
        names.count = 0, may_call = index >= 3;
        APPEND(names, (Word){"a"});
        APPEND(names, (Word){"b"});
        put3("# generated\nfn ", numbered("f", index).text, "(a, b) {\n"), invent_statements(2), enclosed("return ", 2, ";\n}\n");
    }
}

static int is_digit(char ch) { return ch >= '0' && ch <= '9'; }
static int is_letter(char ch) { return ch >= 'a' && ch <= 'z'; }
static void lex(const char *p) {
    int line = 1;
    for (tokens.count = 0; *p;) {
        const char *start = p++;
        if (*start == '#') p = strchr(p, '\n');
        else if (*start == '\n') line++;
        else if (*start != ' ') {
            Token token = {SYMBOL, line};
            if (is_digit(*start)) for (token.kind = NUMBER; is_digit(*p);) p++;
            else if (is_letter(*start)) for (token.kind = NAME; is_letter(*p) || is_digit(*p);) p++;
            else if (*p == '=' || *p == '&' || *p == '|') p++;
            if (p - start > 7) fail("too long:", start);
            memcpy(token.word.text, start, p - start);
            APPEND(tokens, token);
        }
    }
    APPEND(tokens, (Token){END, line});
}

static Node *node(Node n) { Node *made = malloc(sizeof n); *made = n; return made; }
static void discard(Node *n) { if (n) discard(n->a), discard(n->b), discard(n->c), discard(n->next), free(n); }
static Token *at;
static Node *expression(int loosest), *statement(void);
static int accept(const char *word) { int found = strcmp(at->word.text, word) == 0; at += found; return found; }
static void expect(const char *word) { if (!accept(word)) fail("expected", word); }
static Word name_before(const char *closer) { Word name = at++->word; expect(closer); return name; }
static Node *before(const char *closer) { Node *n = expression(1); expect(closer); return n; }
static Node *subscript(void) { expect("["); return before("]"); }
static Node *block(const char *closer) {
    expect("{");
    Node *n = node((Node){BLOCK});
    for (Node **last = &n->a; !accept(closer); last = &(*last)->next) *last = statement();
    return n;
}
static Node *statement(void) {
    Node n = {0};
    if (accept("if")) n.kind = IF, n.a = expression(1), n.b = block("}"), n.c = accept("else") ? block("}") : NULL;
    else if (accept("while")) n.kind = WHILE, n.a = expression(1), n.b = block("}");
    else if (accept("print")) n.kind = PRINT, n.a = before(";");
    else if (accept("mem")) n.kind = STORE, n.a = subscript(), expect("="), n.b = before(";");
    else n.kind = accept("let") ? LET : SET, n.name = name_before("="), n.a = before(";");
    return node(n);
}
static Node *operand(void) {
    if (accept("(")) return before(")");
    Token *token = at++;
    Node n = {GET, 0, token->word};
    if (token->kind == NUMBER) n.kind = PUSH, n.value = atoi(n.name.text);
    else if (token->kind == SYMBOL) n.kind = n.name.text[0] == '-' ? NEGATE : NOT, n.a = operand();
    else if (strcmp(n.name.text, "mem") == 0) n.kind = LOAD, n.a = subscript();
    else if (accept("(")) n.kind = CALL, n.a = before(","), n.b = before(")");
    return node(n);
}
static Node *expression(int loosest) {
    for (Node *left = operand();;) {
        int op = 0;
        while (op <= OR && (spellings[op][0] != at->word.text[0] || spellings[op][1] != at->word.text[1])) op++;
        if (op > OR || precedences[op] < loosest) return left;
        at++;
        left = node((Node){op, .a = left, .b = expression(precedences[op] + 1)});
    }
}
static void parse(void) {
    for (at = tokens.items, routines.count = 0; accept("fn"); expect("}")) {
        Routine r = {name_before("(")};
        r.parameters[0] = name_before(","), r.parameters[1] = name_before(")");
        r.body = block("return"), r.result = before(";");
        APPEND(routines, r);
    }
}

static int slot_count;
static int declare(Word name) { APPEND(scope, (Binding){name, slot_count}); return slot_count++; }
static int slot_of(const char *name) {
    for (int i = scope.count - 1; i >= 0; i--) if (strcmp(scope.items[i].name.text, name) == 0) return scope.items[i].slot;
    fail("unknown variable", name);
    return 0;
}
static void resolve(Node *n) {
    for (; n; n = n->next) {
        int visible = scope.count;
        resolve(n->a), resolve(n->b), resolve(n->c), scope.count = visible;
        if (n->kind == LET) n->value = declare(n->name);
        else if (n->kind == GET || n->kind == SET) n->value = slot_of(n->name.text);
        else if (n->kind == CALL) while (strcmp(routines.items[n->value].name.text, n->name.text)) n->value++;
    }
}

static void become(Node *n, Node other) { discard(n->a), discard(n->b), discard(n->c), other.next = n->next, *n = other; }
static void become_child(Node *n, Node **child) { Node kept = **child; free(*child), *child = NULL, become(n, kept); }
static void fold(Node *n) {
    for (; n; n = n->next) {
        if (!n->a) continue;
        fold(n->a), fold(n->b), fold(n->c);
        int kind = n->kind, known = n->a->kind == PUSH, a = n->a->value;
        if (kind < AND && n->b->kind == PUSH) {
            if (known) become(n, (Node){PUSH, binary(kind, a, n->b->value)});
            else if ((kind == ADD && n->b->value == 0) || (kind == MULTIPLY && n->b->value == 1)) become_child(n, &n->a);
        } else if (!known) continue;
        else if (kind == NEGATE || kind == NOT) become(n, (Node){PUSH, unary(kind, a)});
        else if (kind == (a ? OR : AND)) become(n, (Node){PUSH, kind - AND});
        else if (kind == IF && (a || n->c)) become_child(n, a ? &n->b : &n->c);
        else if (kind == IF) become(n, (Node){BLOCK});
    }
}

static int indent;
static void format(Node *n, int outer);
static void new_line(void) { put("\n"); for (int i = 0; i < indent; i++) put("  "); }
static void around(const char *opener, Node *n, const char *closer) { put(opener), format(n, 0), put(closer); }
static void format(Node *n, int outer) {
    switch (n->kind) {
    case PUSH: put(numbered("", n->value).text); break;
    case GET: put(n->name.text); break;
    case NEGATE: case NOT: put(n->kind == NOT ? "!" : "-"), format(n->a, 7); break;
    case LOAD: around("mem[", n->a, "]"); break;
    case CALL: put(n->name.text), around("(", n->a, ", "), around("", n->b, ")"); break;
    case LET: case SET: put(n->kind == LET ? "let " : ""), put(n->name.text), around(" = ", n->a, ";"); break;
    case STORE: around("mem[", n->a, "] = "), around("", n->b, ";"); break;
    case PRINT: around("print ", n->a, ";"); break;
    case IF: case WHILE:
        around(n->kind == IF ? "if " : "while ", n->a, " "), format(n->b, 0);
        if (n->c) around(" else ", n->c, "");
        break;
    case BLOCK:
        put("{"), indent++;
        for (Node *s = n->a; s; s = s->next) new_line(), format(s, 0);
        indent--, new_line(), put("}");
        break;
    default: {
        int own = precedences[n->kind];
        if (own < outer) put("(");
        format(n->a, own), put3(" ", spellings[n->kind], " "), format(n->b, own + 1);
        if (own < outer) put(")");
    }
    }
}

#define FRAME(r, a, b) int frame[(r)->slot_count]; memset(frame, 0, sizeof frame), frame[0] = a, frame[1] = b
static int evaluate(Node *n, int *frame, World *w);
static int invoke(Routine *r, int a, int b, World *w) { FRAME(r, a, b); evaluate(r->body, frame, w); return evaluate(r->result, frame, w); }
static int evaluate(Node *n, int *frame, World *w) {
    int a;
    switch (n->kind) {
    case PUSH: return n->value;
    case GET: return frame[n->value];
    case NEGATE: case NOT: return unary(n->kind, evaluate(n->a, frame, w));
    case AND: return evaluate(n->a, frame, w) && evaluate(n->b, frame, w);
    case OR: return evaluate(n->a, frame, w) || evaluate(n->b, frame, w);
    case LOAD: return w->memory[evaluate(n->a, frame, w) % 64];
    case CALL: a = evaluate(n->a, frame, w); return invoke(&routines.items[n->value], a, evaluate(n->b, frame, w), w);
    case LET: case SET: return frame[n->value] = evaluate(n->a, frame, w);
    case STORE: a = evaluate(n->a, frame, w); return w->memory[a % 64] = evaluate(n->b, frame, w);
    case PRINT: output(w, evaluate(n->a, frame, w)); return 0;
    case IF: return evaluate(n->a, frame, w) ? evaluate(n->b, frame, w) : n->c ? evaluate(n->c, frame, w) : 0;
    case WHILE: while (evaluate(n->a, frame, w)) evaluate(n->b, frame, w); return 0;
    case BLOCK: for (Node *s = n->a; s; s = s->next) evaluate(s, frame, w); return 0;
    default: a = evaluate(n->a, frame, w); return binary(n->kind, a, evaluate(n->b, frame, w));
    }
}

static int add(int op, int argument) { APPEND(code, op); APPEND(code, argument); return code.count - 2; }
static void land(int jump) { code.items[jump + 1] = code.count; }
static void emit(Node *n) {
    for (; n; n = n->next) {
        int kind = n->kind, top = code.count;
        emit(n->a);
        if (kind == BLOCK) continue;
        if (kind != AND && kind != OR && kind != IF && kind != WHILE) { emit(n->b), add(kind == LET ? SET : kind, n->value); continue; }
        if (kind == OR) add(NOT, 0);
        int pending = add(JUMP_IF_ZERO, 0);
        emit(n->b);
        if (kind == WHILE) add(JUMP, top);
        else if (kind != IF || n->c) {
            if (kind != IF) add(NOT, 0), add(NOT, 0);
            int done = add(JUMP, 0);
            land(pending), pending = done;
            if (kind == IF) emit(n->c); else add(PUSH, kind - AND);
        }
        land(pending);
    }
}
static void thread_jumps(int *words) {
    for (int *p = words; p < words + code.count; p += 2)
        if (*p == JUMP || *p == JUMP_IF_ZERO) while (words[p[1]] == JUMP) p[1] = words[p[1] + 1];
}
static int run(int *top, World *w, Routine *r, int a, int b) {
    FRAME(r, a, b);
    for (int pc = r->entry;;) {
        int op = code.items[pc++], argument = code.items[pc++];
        switch (op) {
        case GET: *++top = frame[argument]; break;
        case PUSH: *++top = argument; break;
        case NEGATE: case NOT: *top = unary(op, *top); break;
        case SET: frame[argument] = *top--; break;
        case JUMP_IF_ZERO: if (!*top--) pc = argument; break;
        case JUMP: pc = argument; break;
        case LOAD: *top = w->memory[*top % 64]; break;
        case STORE: w->memory[top[-1] % 64] = *top, top -= 2; break;
        case PRINT: output(w, *top--); break;
        case CALL: top--, *top = run(top, w, &routines.items[argument], top[0], top[1]); break;
        case RETURN: return *top;
        default: top--, *top = binary(op, top[0], top[1]);
        }
    }
}

int main(int argc, char **argv) {
    long totals[5] = {0};
    for (int round = atoi(argv[1]); round > 0; round--) {
        invent_program(), lex(text.items), parse();
        text.count = code.count = 0;
        Routine *first = routines.items, *end = first + routines.count;
        for (Routine *r = first; r < end; r++) {
            scope.count = slot_count = 0;
            declare(r->parameters[0]), declare(r->parameters[1]), resolve(r->body->a), resolve(r->result);
            r->slot_count = slot_count, r->entry = code.count;
            fold(r->body), fold(r->result);
            put("fn "), put(r->name.text), around(" ", r->body, " gives "), around("", r->result, ";\n");
            emit(r->body), emit(r->result), add(RETURN, 0);
        }
        thread_jumps(code.items);
        World tree = {0}, machine = {0};
        int stack[256];
        for (int input = 0; input < 4; input++) {
            for (Routine *r = first; r < end; r++) {
                output(&tree, invoke(r, input, r - first, &tree));
                output(&machine, run(stack, &machine, r, input, r - first));
            }
        }
        for (Routine *r = first; r < end; r++) discard(r->body), discard(r->result);
        totals[0] += tokens.count, totals[1] += text.count, totals[2] += code.count;
        totals[3] += tree.digest, totals[4] += machine.digest;
    }
    for (int i = 0; i < 5; i++) printf("%ld\n", totals[i]);
}
