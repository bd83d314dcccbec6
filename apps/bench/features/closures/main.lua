local function map(items, change)
  local out = {}
  for i = 1, #items do out[i] = change(items[i]) end
  return out
end

local function filter(items, keep)
  local out, n = {}, 0
  for i = 1, #items do
    if keep(items[i]) then
      n = n + 1
      out[n] = items[i]
    end
  end
  return out
end

local function fold(items, total, combine)
  for i = 1, #items do total = combine(total, items[i]) end
  return total
end

local function adder(n) return function(x) return x + n end end
local function compose(first, second) return function(x) return second(first(x)) end end

local numbers, sum, calls = {}, 0, 0
for i = 1, 1000 do numbers[i] = i - 1 end
for round = 0, tonumber(arg[1]) - 1 do
  local scale = round % 7 + 1
  local changed = map(numbers, compose(adder(round), function(x) return x * scale end))
  local kept = filter(changed, function(x)
    calls = calls + 1
    return x % 3 ~= 0
  end)
  sum = fold(map(kept, adder), sum, function(total, add) return add(total) % 1000003 end)
end
print(string.format("%d\n%d", sum, calls))
