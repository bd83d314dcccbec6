local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

-- Instructions double as node kinds. A node's children are a, b and c, or a block's list.
local ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, LESS, GREATER, EQUAL, AND, OR = 0, 1, 2, 3, 4, 5, 6, 7, 9, 10
local NEGATE, NOT, PUSH, GET, SET, LOAD, STORE, PRINT = 11, 12, 13, 14, 15, 16, 17, 18
local JUMP, JUMP_IF_ZERO, CALL, RETURN, LET, IF, WHILE, BLOCK = 19, 20, 21, 22, 23, 24, 25, 26
local MODULUS, byte = 10007, string.byte
local spellings = { [0] = "+", "-", "*", "/", "%", "<", ">", "==", "!=", "&&", "||" }
local precedences, operators = { [0] = 5, 5, 6, 6, 6, 4, 4, 3, 3, 2, 1 }, {}
for op = 0, 10 do operators[spellings[op]] = op end

local function unary(op, value) return op == NEGATE and (MODULUS - value) % MODULUS or value == 0 and 1 or 0 end
local function binary(op, a, b)
  if op == ADD then return (a + b) % MODULUS
  elseif op == SUBTRACT then return (a - b + MODULUS) % MODULUS
  elseif op == MULTIPLY then return a * b % MODULUS
  elseif op == DIVIDE then return b == 0 and 0 or floor(a / b)
  elseif op == REMAINDER then return b == 0 and 0 or a % b
  elseif op == LESS then return a < b and 1 or 0
  elseif op == GREATER then return a > b and 1 or 0
  elseif op == EQUAL then return a == b and 1 or 0 end
  return a ~= b and 1 or 0
end
local function zeros(count) local list = {}; for i = 1, count do list[i] = 0 end; return list end
local function output(world, value) world.digest = (world.digest * 31 + value) % 1000003 end

local pieces, piece_count
local function write(piece) piece_count = piece_count + 1; pieces[piece_count] = piece end

local names, name_count, may_call, invent_expression, invent_statement
local function fresh_name() name_count = name_count + 1; return "v" .. name_count end
local function enclosed(opener, depth, closer) write(opener); invent_expression(depth); write(closer) end
local function invent_statements(depth) for _ = 1, 2 + below(4) do invent_statement(depth) end end
local function invent_block(depth, last)
  local visible = #names
  write(" {\n"); invent_statements(depth); write(last .. "}\n")
  for i = #names, visible + 1, -1 do names[i] = nil end
end
function invent_statement(depth)
  local choice = below(depth > 0 and 8 or 6)
  if choice < 2 then
    local name = fresh_name()
    enclosed("let " .. name .. " = ", 3, ";\n")
    names[#names + 1] = name
  elseif choice < 4 then enclosed(names[below(#names) + 1] .. " = ", 3, ";\n")
  elseif choice == 4 then enclosed("mem[", 1, "] = "); enclosed("", 3, ";\n")
  elseif choice == 5 then enclosed("print ", 3, ";\n")
  elseif choice == 6 then
    enclosed("if ", 2, ""); invent_block(depth - 1, "")
    if below(2) == 0 then write("else"); invent_block(depth - 1, "") end
  else
    local counter = fresh_name()
    write("let " .. counter .. " = " .. 2 + below(4) .. ";\nwhile " .. counter .. " > 0")
    invent_block(depth - 1, counter .. " = " .. counter .. " - 1;\n")
  end
end
function invent_expression(depth)
  if depth == 0 or below(5) == 0 then return write(below(3) == 0 and tostring(below(20)) or names[below(#names) + 1]) end
  local choice = below(12)
  if choice == 0 then enclosed(below(2) == 0 and "-(" or "!(", depth - 1, ")")
  elseif choice == 1 then enclosed("mem[", depth - 1, "]")
  elseif choice == 2 and may_call then enclosed("f" .. below(3) .. "(", depth - 1, ", "); enclosed("", depth - 1, ")")
  else
    local spelling, bracketed = spellings[below(choice < 9 and 3 or 11)], below(2) == 0
    enclosed(bracketed and "(" or "", depth - 1, " " .. spelling .. " ")
    enclosed("", depth - 1, bracketed and ")" or "")
  end
end
local function invent_program()
  pieces, piece_count, name_count = {}, 0, 0
  for index = 0, 7 do
    names, may_call = { "a", "b" }, index >= 3
    write("# generated\nfn f" .. index .. "(a, b) {\n"); invent_statements(2); enclosed("return ", 2, ";\n}\n")
  end
  return table.concat(pieces)
end

local function is_digit(ch) return ch >= 48 and ch <= 57 end
local function is_word(ch) return ch >= 97 and ch <= 122 or ch >= 48 and ch <= 57 end
local function lex(source)
  local tokens, pos, line = {}, 1, 1
  while pos <= #source do
    local start, first, second = pos, byte(source, pos, pos + 1)
    pos = pos + 1
    if first == 35 then pos = source:find("\n", pos, true)
    elseif first == 10 then line = line + 1
    elseif first ~= 32 then
      local kind = "symbol"
      if is_digit(first) then kind = "number"; while is_digit(byte(source, pos)) do pos = pos + 1 end
      elseif is_word(first) then kind = "name"; while is_word(byte(source, pos)) do pos = pos + 1 end
      elseif second == 61 or second == 38 or second == 124 then pos = pos + 1 end
      tokens[#tokens + 1] = { kind = kind, text = source:sub(start, pos - 1), line = line }
    end
  end
  tokens[#tokens + 1] = { kind = "end", text = "", line = line }
  return tokens
end

local function number(value) return { kind = PUSH, value = value } end
local tokens, at, expression, statement
local function accept(text) if tokens[at].text == text then at = at + 1; return true end end
local function expect(text) if not accept(text) then error("line " .. tokens[at].line .. ": expected " .. text) end end
local function name_before(closer) local name = tokens[at].text; at = at + 1; expect(closer); return name end
local function before(closer) local n = expression(1); expect(closer); return n end
local function subscript() expect("["); return before("]") end
local function block(closer)
  expect("{")
  local list = {}
  while not accept(closer) do list[#list + 1] = statement() end
  return { kind = BLOCK, list = list }
end
function statement()
  if accept("if") then return { kind = IF, a = expression(1), b = block("}"), c = accept("else") and block("}") } end
  if accept("while") then return { kind = WHILE, a = expression(1), b = block("}") } end
  if accept("print") then return { kind = PRINT, a = before(";") } end
  if accept("mem") then local address = subscript(); expect("="); return { kind = STORE, a = address, b = before(";") } end
  return { kind = accept("let") and LET or SET, name = name_before("="), a = before(";"), value = 0 }
end
local function operand()
  local kind, text = tokens[at].kind, tokens[at].text
  at = at + 1
  if kind == "number" then return number(tonumber(text)) end
  if kind == "symbol" then return text == "(" and before(")") or { kind = text == "-" and NEGATE or NOT, a = operand() } end
  if text == "mem" then return { kind = LOAD, a = subscript() } end
  if accept("(") then return { kind = CALL, name = text, a = before(","), b = before(")"), value = 0 } end
  return { kind = GET, name = text, value = 0 }
end
function expression(loosest)
  local left = operand()
  while true do
    local op = operators[tokens[at].text]
    if not op or precedences[op] < loosest then return left end
    at = at + 1
    left = { kind = op, a = left, b = expression(precedences[op] + 1) }
  end
end
local function parse()
  local routines = {}
  while accept("fn") do
    routines[#routines + 1] = { name = name_before("("), parameters = { name_before(","), name_before(")") },
      body = block("return"), result = before(";") }
    expect("}")
  end
  return routines
end

local indices, scopes, slot_count
local function declare(name) slot_count = slot_count + 1; scopes[#scopes][name] = slot_count; return slot_count end
local function slot_of(name)
  for depth = #scopes, 1, -1 do local slot = scopes[depth][name]; if slot then return slot end end
  error("unknown variable " .. name)
end
local function resolve(n)
  local kind = n.kind
  if kind == BLOCK then
    scopes[#scopes + 1] = {}
    for i = 1, #n.list do resolve(n.list[i]) end
    scopes[#scopes] = nil
  end
  if n.a then resolve(n.a) end
  if n.b then resolve(n.b) end
  if n.c then resolve(n.c) end
  if kind == LET then n.value = declare(n.name)
  elseif kind == GET or kind == SET then n.value = slot_of(n.name)
  elseif kind == CALL then n.value = indices[n.name] end
end

local function fold(n)
  local kind = n.kind
  if kind == BLOCK then for i = 1, #n.list do n.list[i] = fold(n.list[i]) end end
  if not n.a then return n end
  n.a = fold(n.a)
  if n.b then n.b = fold(n.b) end
  if n.c then n.c = fold(n.c) end
  local a = n.a.kind == PUSH and n.a.value
  if kind < AND and n.b.kind == PUSH then
    if a then return number(binary(kind, a, n.b.value)) end
    if kind == ADD and n.b.value == 0 or kind == MULTIPLY and n.b.value == 1 then return n.a end
  elseif a then
    if kind == NEGATE or kind == NOT then return number(unary(kind, a)) end
    if kind == (a ~= 0 and OR or AND) then return number(kind - AND) end
    if kind == IF then return a ~= 0 and n.b or n.c or { kind = BLOCK, list = {} } end
  end
  return n
end

local indent, format = 0, nil
local function new_line() write("\n"); for _ = 1, indent do write("  ") end end
local function around(opener, n, closer, precedence) write(opener); format(n, precedence or 0); write(closer) end
function format(n, outer)
  local kind = n.kind
  if kind == GET then write(n.name)
  elseif kind == PUSH then write(tostring(n.value))
  elseif kind <= OR then
    local own = precedences[kind]
    around(own < outer and "(" or "", n.a, " " .. spellings[kind] .. " ", own)
    around("", n.b, own < outer and ")" or "", own + 1)
  elseif kind <= NOT then around(kind == NOT and "!" or "-", n.a, "", 7)
  elseif kind == LOAD then around("mem[", n.a, "]")
  elseif kind == CALL then around(n.name .. "(", n.a, ", "); around("", n.b, ")")
  elseif kind == LET or kind == SET then around((kind == LET and "let " or "") .. n.name .. " = ", n.a, ";")
  elseif kind == STORE then around("mem[", n.a, "] = "); around("", n.b, ";")
  elseif kind == PRINT then around("print ", n.a, ";")
  elseif kind == BLOCK then
    write("{"); indent = indent + 1
    for i = 1, #n.list do new_line(); format(n.list[i], 0) end
    indent = indent - 1; new_line(); write("}")
  else
    around(kind == IF and "if " or "while ", n.a, " "); format(n.b, 0)
    if n.c then around(" else ", n.c, "") end
  end
end

local function new_frame(routine, a, b) local frame = zeros(routine.slot_count); frame[1], frame[2] = a, b; return frame end
local evaluate
local function invoke(routine, a, b, world)
  local frame = new_frame(routine, a, b)
  evaluate(routine.body, frame, world)
  return evaluate(routine.result, frame, world)
end
function evaluate(n, frame, world)
  local kind = n.kind
  if kind == GET then return frame[n.value]
  elseif kind == PUSH then return n.value
  elseif kind < AND then return binary(kind, evaluate(n.a, frame, world), evaluate(n.b, frame, world))
  elseif kind == LET or kind == SET then frame[n.value] = evaluate(n.a, frame, world)
  elseif kind == BLOCK then local list = n.list; for i = 1, #list do evaluate(list[i], frame, world) end
  elseif kind == AND then return evaluate(n.a, frame, world) ~= 0 and evaluate(n.b, frame, world) ~= 0 and 1 or 0
  elseif kind == OR then return (evaluate(n.a, frame, world) ~= 0 or evaluate(n.b, frame, world) ~= 0) and 1 or 0
  elseif kind <= NOT then return unary(kind, evaluate(n.a, frame, world))
  elseif kind == LOAD then return world.memory[evaluate(n.a, frame, world) % 64 + 1]
  elseif kind == CALL then return invoke(world.routines[n.value], evaluate(n.a, frame, world), evaluate(n.b, frame, world), world)
  elseif kind == STORE then local address = evaluate(n.a, frame, world); world.memory[address % 64 + 1] = evaluate(n.b, frame, world)
  elseif kind == PRINT then output(world, evaluate(n.a, frame, world))
  elseif kind == WHILE then while evaluate(n.a, frame, world) ~= 0 do evaluate(n.b, frame, world) end
  elseif evaluate(n.a, frame, world) ~= 0 then evaluate(n.b, frame, world)
  elseif n.c then evaluate(n.c, frame, world) end
end

local function add(code, op, argument) local place = #code + 1; code[place] = op; code[place + 1] = argument or 0; return place end
local function land(code, jump) code[jump + 1] = #code + 1 end
local function emit(n, code)
  local kind, top = n.kind, #code + 1
  if kind == BLOCK then for i = 1, #n.list do emit(n.list[i], code) end; return end
  if n.a then emit(n.a, code) end
  if kind ~= AND and kind ~= OR and kind ~= IF and kind ~= WHILE then
    if n.b then emit(n.b, code) end
    return add(code, kind == LET and SET or kind, n.value)
  end
  if kind == OR then add(code, NOT) end
  local pending = add(code, JUMP_IF_ZERO)
  emit(n.b, code)
  if kind == WHILE then add(code, JUMP, top)
  elseif kind ~= IF or n.c then
    if kind ~= IF then add(code, NOT); add(code, NOT) end
    local done = add(code, JUMP)
    land(code, pending)
    if kind == IF then emit(n.c, code) else add(code, PUSH, kind - AND) end
    pending = done
  end
  land(code, pending)
end
local function thread_jumps(code)
  for i = 1, #code, 2 do
    if code[i] == JUMP or code[i] == JUMP_IF_ZERO then
      while code[code[i + 1]] == JUMP do code[i + 1] = code[code[i + 1] + 1] end
    end
  end
end
local function run(code, stack, top, world, routine, a, b)
  local frame, pc = new_frame(routine, a, b), routine.entry
  while true do
    local op, argument = code[pc], code[pc + 1]
    pc = pc + 2
    if op == GET then top = top + 1; stack[top] = frame[argument]
    elseif op == PUSH then top = top + 1; stack[top] = argument
    elseif op < AND then top = top - 1; stack[top] = binary(op, stack[top], stack[top + 1])
    elseif op <= NOT then stack[top] = unary(op, stack[top])
    elseif op == SET then frame[argument] = stack[top]; top = top - 1
    elseif op == JUMP_IF_ZERO then if stack[top] == 0 then pc = argument end; top = top - 1
    elseif op == JUMP then pc = argument
    elseif op == LOAD then stack[top] = world.memory[stack[top] % 64 + 1]
    elseif op == STORE then world.memory[stack[top - 1] % 64 + 1] = stack[top]; top = top - 2
    elseif op == PRINT then output(world, stack[top]); top = top - 1
    elseif op == CALL then top = top - 1; stack[top] = run(code, stack, top, world, world.routines[argument], stack[top], stack[top + 1])
    else return stack[top] end
  end
end

local totals = zeros(5)
for _ = 1, tonumber(arg[1]) do
  tokens, at = lex(invent_program()), 1
  local routines, code, stack = parse(), {}, {}
  pieces, piece_count, indices = {}, 0, {}
  for index, routine in ipairs(routines) do
    scopes, slot_count = { {} }, 0
    for _, parameter in ipairs(routine.parameters) do declare(parameter) end
    for _, n in ipairs(routine.body.list) do resolve(n) end
    resolve(routine.result)
    indices[routine.name], routine.slot_count, routine.entry = index, slot_count, #code + 1
    routine.body, routine.result = fold(routine.body), fold(routine.result)
    around("fn " .. routine.name .. " ", routine.body, " gives "); around("", routine.result, ";\n")
    emit(routine.body, code); emit(routine.result, code); add(code, RETURN)
  end
  thread_jumps(code)
  local tree = { routines = routines, memory = zeros(64), digest = 0 }
  local machine = { routines = routines, memory = zeros(64), digest = 0 }
  for input = 0, 3 do
    for index, routine in ipairs(routines) do
      output(tree, invoke(routine, input, index - 1, tree))
      output(machine, run(code, stack, 0, machine, routine, input, index - 1))
    end
  end
  for i, n in ipairs({ #tokens, #table.concat(pieces), #code, tree.digest, machine.digest }) do totals[i] = totals[i] + n end
end
for i = 1, 5 do print(string.format("%d", totals[i])) end
