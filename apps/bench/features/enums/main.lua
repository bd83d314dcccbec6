local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local variable = { "variable" }

local function generate(depth)
  if depth == 0 then return below(3) == 0 and variable or { "number", below(10) } end
  local choice = below(5)
  if choice == 0 then return { "negate", (generate(depth - 1)) } end
  return { choice < 3 and "add" or "multiply", generate(depth - 1), (generate(depth - 1)) }
end

local function is_number(expr, wanted) return expr[1] == "number" and expr[2] == wanted end

local function simplify(expr)
  local kind = expr[1]
  if kind == "negate" then
    return { kind, (simplify(expr[2])) }
  elseif kind == "add" or kind == "multiply" then
    if is_number(expr[2], kind == "add" and 0 or 1) then return simplify(expr[3]) end
    return { kind, simplify(expr[2]), (simplify(expr[3])) }
  end
  return expr
end

local function evaluate(expr, x)
  local kind = expr[1]
  if kind == "variable" then return x end
  if kind == "number" then return expr[2] end
  if kind == "negate" then return 10007 - evaluate(expr[2], x) end
  if kind == "add" then return (evaluate(expr[2], x) + evaluate(expr[3], x)) % 10007 end
  return evaluate(expr[2], x) * evaluate(expr[3], x) % 10007
end

local sum = 0
for _ = 1, tonumber(arg[1]) do
  local expr = simplify(generate(10))
  for x = 0, 9 do sum = (sum * 31 + evaluate(expr, x)) % 1000003 end
end
print(string.format("%d", sum))
